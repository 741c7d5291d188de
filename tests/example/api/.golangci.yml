version: "2"
linters:
  default: none
  enable: [ineffassign, misspell]
