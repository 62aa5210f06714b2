#include "tests/support/http.h"

#include <curl/curl.h>

#include <memory>

#include "absl/strings/ascii.h"
#include "tests/support/wait.h"

namespace couchdb_agent::test {
namespace {

struct HttpTransfer {
  CURL* curl;
  const HttpRequest& request;
  HttpReply reply;

  bool Report() const { return !request.on_progress || request.on_progress(reply); }

  static size_t OnHeader(char* data, size_t, size_t size, HttpTransfer* self) {
    const absl::string_view line = absl::StripAsciiWhitespace({data, size});
    if (const size_t colon = line.find(':'); colon != line.npos) {
      self->reply.headers[absl::AsciiStrToLower(line.substr(0, colon))] =
          std::string(absl::StripAsciiWhitespace(line.substr(colon + 1)));
    } else if (line.empty()) {
      long status = 0;
      curl_easy_getinfo(self->curl, CURLINFO_RESPONSE_CODE, &status);
      self->reply.status = status;
    }
    return size;
  }

  static size_t OnBody(char* data, size_t, size_t size, HttpTransfer* self) {
    self->reply.body.append(data, size);
    return self->Report() ? size : 0;
  }

  static int OnTick(HttpTransfer* self, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
    return self->Report() ? 0 : 1;
  }
};

// One handle a thread keeps its connections alive.
CURL* ThreadHandle() {
  thread_local const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle(curl_easy_init(),
                                                                                curl_easy_cleanup);
  curl_easy_reset(handle.get());
  return handle.get();
}

auto HeaderList(Headers headers) {
  headers.emplace("content-type", "application/json");
  headers.emplace("accept", "application/json");
  curl_slist* list = curl_slist_append(nullptr, "Expect:");
  for (const auto& [name, value] : headers) {
    list = curl_slist_append(list, (name + ": ").append(value).c_str());
  }
  return std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>(list, curl_slist_free_all);
}

}  // namespace

HttpReply Http(const HttpRequest& request) {
  CURL* const curl = ThreadHandle();
  HttpTransfer transfer{curl, request};
  const auto headers = HeaderList(request.headers);
  curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
  curl_easy_setopt(curl, CURLOPT_PROXY, "");
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, static_cast<long>(5 * kPatience.count()));
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  if (request.method == "HEAD") curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
  if (request.method == "POST" || request.method == "PUT") {
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE, static_cast<long>(request.body.size()));
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.data());
  }
  if (!request.ca_file.empty()) curl_easy_setopt(curl, CURLOPT_CAINFO, request.ca_file.c_str());
  curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, HttpTransfer::OnHeader);
  curl_easy_setopt(curl, CURLOPT_HEADERDATA, &transfer);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, HttpTransfer::OnBody);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, HttpTransfer::OnTick);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &transfer);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  const CURLcode code = curl_easy_perform(curl);
  curl_easy_reset(curl);
  if (code != CURLE_OK) return {.body = curl_easy_strerror(code)};
  return std::move(transfer.reply);
}

std::string UrlEncode(std::string_view text) {
  const std::unique_ptr<char, decltype(&curl_free)> encoded(
      curl_easy_escape(nullptr, std::string(text).c_str(), text.size()), curl_free);
  return encoded.get();
}

}  // namespace couchdb_agent::test
