packages:
  - web
