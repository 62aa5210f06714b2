add_module(agent_feed
  PUBLIC agent_protocol agent_couch
  PRIVATE agent_base fmt::fmt simdjson::simdjson)
