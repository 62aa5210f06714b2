add_suite(metrics agent_metrics CURL::libcurl)
