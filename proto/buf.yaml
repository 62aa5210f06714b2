version: v2
lint:
  use:
    - STANDARD
  ignore_only:
    # Strategies are spelled in JSON as users know them: "DELETE_DOCUMENTS".
    ENUM_VALUE_PREFIX:
      - couchdb/agent/v1/config.proto
breaking:
  use:
    - FILE
