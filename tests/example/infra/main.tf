terraform {
  required_version = ">= 1.6"
}

module "network" {
  source = "./network"
  range  = "10.0.0.0/16"
}

output "subnet" {
  value = module.network.subnet
}
