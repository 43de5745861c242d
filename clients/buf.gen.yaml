version: v2
clean: true
managed:
  enabled: true
  override:
    - file_option: go_package_prefix
      value: example.com/arcwright/gen
plugins:
  - local: protoc-gen-go
    out: go/gen
    opt: paths=source_relative
  - local: protoc-gen-go-grpc
    out: go/gen
    opt: paths=source_relative
inputs:
  - directory: ../proto
