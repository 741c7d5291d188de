server:
  - !channel
    address: "127.0.0.1:PORT"
    insecure-mode: true
authorization:
  method: none
monitoring:
  enabled: false
storages:
  - !lru-storage &storage
    size: 256M
caches:
  - !lru-action-cache &results
    storage: *storage
    max-cached-refs: 1000
    allow-updates: true
instances:
  - name: main
    services:
      - !action-cache
        cache: *results
      - !cas
        storage: *storage
      - !bytestream
        storage: *storage
thread-pool-size: 100
