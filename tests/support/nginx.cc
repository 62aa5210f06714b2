#include "tests/support/nginx.h"

#include <fmt/core.h>

#include "tests/support/ports.h"

namespace couchdb_agent::test {
namespace {

// The path is cut from the raw request, since nginx would decode the %2F of a database's name.
constexpr char kNginxConfig[] = R"(daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
  access_log off;
  client_body_temp_path body;
  proxy_temp_path proxy;
  fastcgi_temp_path fastcgi;
  uwsgi_temp_path uwsgi;
  scgi_temp_path scgi;
  client_max_body_size 0;
  server {{
    listen 127.0.0.1:{port} {tls};
    {directives}
    location / {{
      if ($request_uri !~ "^{prefix}(/.*)$") {{ return 404; }}
      proxy_pass http://127.0.0.1:{server_port}$1;
      proxy_http_version 1.1;
      proxy_buffering off;
    }}
  }}
}}
)";

std::vector<std::string> NginxCommand(const TempDir& folder, int port,
                                      const NginxOptions& options) {
  using fmt::arg;
  const std::string tls = options.tls
                              ? fmt::format("ssl; ssl_certificate {}; ssl_certificate_key {}",
                                            options.tls->certificate, options.tls->key)
                              : "";
  const std::string config = fmt::format(
      kNginxConfig, arg("port", port), arg("tls", tls), arg("directives", options.directives),
      arg("prefix", options.path_prefix), arg("server_port", options.server_port));
  // Debian keeps nginx in a folder that only root has on its PATH.
  const char* const program =
      std::filesystem::exists("/usr/sbin/nginx") ? "/usr/sbin/nginx" : "nginx";
  return {program, "-p", folder.path(), "-e", "stderr", "-c", folder.Write("nginx.conf", config)};
}

}  // namespace

Nginx::Nginx(const NginxOptions& options)
    : port_(FreePort()), process_(NginxCommand(folder_, port_, options)) {
  process_.WaitForPort(port_);
}

}  // namespace couchdb_agent::test
