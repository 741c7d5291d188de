# This configuration uses no provider. The file marks its directory as a root module.
