# BuildGrid's configuration for cluster.sh, which sets the variables.
server:
  - !channel
    address: !expand-vars 127.0.0.1:${CLUSTER_PORT}
    insecure-mode: true
grpc-server-options:
  grpc.so_reuseport: 0
authorization:
  method: none
monitoring:
  enabled: false
thread-pool-size: 200

connections:
  - !sql-connection &database
    connection-string: !expand-vars ${CLUSTER_DATABASE}
storages:
  - !disk-storage &storage
    path: !expand-path ${CLUSTER_FOLDER}/storage
caches:
  - !lru-action-cache &results
    storage: *storage
    max-cached-refs: 100000
    cache-failed-actions: false
schedulers:
  - !sql-scheduler &scheduler
    sql: *database
    storage: *storage
    action-cache: *results
    property-set: !dynamic-property-set
      match-property-keys: [pool]
    # The job of a worker that has been silent for this many seconds goes to another.
    bot-session-keepalive-timeout: 8
    session-expiry-timer-interval: 1
    poll-interval: 0.2
    assigners:
      - !priority-age-assigner
        interval: 0.2
        failure-backoff: 0.2
        jitter-factor: 0.1

instances:
  - name: ""
    services:
      - !action-cache
        cache: *results
      - !execution
        scheduler: *scheduler
      - !cas
        storage: *storage
      - !bytestream
        storage: *storage
