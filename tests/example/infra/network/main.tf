terraform {
  required_version = ">= 1.6"
}

variable "range" {
  type = string
}

output "subnet" {
  value = cidrsubnet(var.range, 8, 1)
}
