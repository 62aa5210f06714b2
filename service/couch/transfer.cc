#include "service/couch/transfer.h"

#include <simdjson.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace couchdb_agent::couch {
namespace {

constexpr size_t kMaxErrorPageBytes = size_t{64} << 10;

// To libcurl, a timeout of 0 is none.
long TimeoutMilliseconds(absl::Duration timeout) {
  return std::max<long>(1, absl::ToInt64Milliseconds(timeout));
}

}  // namespace

const char* MethodName(Method method) {
  constexpr std::array kNames = {"GET", "POST", "PUT", "DELETE"};
  return kNames[static_cast<size_t>(method)];
}

Transfer::Transfer(Exchange exchange, std::function<void(Response)> done)
    : exchange_(std::move(exchange)), done_(std::move(done)) {
  SetConnection();
  SetIdentity();
  SetRequest();
  Set(CURLOPT_ERRORBUFFER, error_.data());
  Set(CURLOPT_PREREQFUNCTION, OnConnected);
  Set(CURLOPT_PREREQDATA, this);
  Set(CURLOPT_WRITEFUNCTION, OnData);
  Set(CURLOPT_WRITEDATA, this);
}

void Transfer::SetConnection() {
  Set(CURLOPT_URL, exchange_.url.c_str());
  Set(CURLOPT_PATH_AS_IS, 1L);
  Set(CURLOPT_PROTOCOLS_STR, "http,https");
  Set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  // Otherwise `http_proxy` in the environment would be handed the password.
  Set(CURLOPT_PROXY, "");
  Set(CURLOPT_NOSIGNAL, 1L);
  // Otherwise ending a transfer whose name lookup hangs would block the loop.
  Set(CURLOPT_QUICK_EXIT, 1L);
  Set(CURLOPT_TCP_KEEPALIVE, 1L);
  Set(CURLOPT_BUFFERSIZE, 64L << 10);
  Set(CURLOPT_CONNECTTIMEOUT_MS, TimeoutMilliseconds(exchange_.connect_timeout));
  Set(CURLOPT_TIMEOUT_MS, TimeoutMilliseconds(exchange_.timeout));
}

void Transfer::SetIdentity() {
  const Identity& identity = *exchange_.identity;
  if (!identity.username.empty()) {
    Set(CURLOPT_USERNAME, identity.username.c_str());
    Set(CURLOPT_PASSWORD, identity.password.c_str());
  }
  Set(CURLOPT_SSLVERSION, long{CURL_SSLVERSION_TLSv1_2});
  // The system's folder would be trusted beside a private authority. Its bundle has the same
  // certificates, and libcurl parses that once rather than for each connection.
  Set(CURLOPT_CAPATH, nullptr);
  if (!identity.authorities.empty()) {
    curl_blob blob{const_cast<char*>(identity.authorities.data()), identity.authorities.size(),
                   CURL_BLOB_NOCOPY};
    Set(CURLOPT_CAINFO, nullptr);
    Set(CURLOPT_CAINFO_BLOB, &blob);
  } else if (const char* bundle = std::getenv("SSL_CERT_FILE")) {
    Set(CURLOPT_CAINFO, bundle);
  }
}

void Transfer::SetRequest() {
  Set(CURLOPT_CUSTOMREQUEST, MethodName(exchange_.method));
  Set(CURLOPT_USERAGENT, "couchdb-agent");
  AddHeader("Accept: application/json");
  if (exchange_.method == Method::kPost || exchange_.method == Method::kPut) {
    Set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(exchange_.body.size()));
    Set(CURLOPT_POSTFIELDS, exchange_.body.empty() ? "" : exchange_.body.data());
    AddHeader("Content-Type: application/json");
    AddHeader(exchange_.asks_first ? "Expect: 100-continue" : "Expect:");
    if (exchange_.gzipped) AddHeader("Content-Encoding: gzip");
  }
  Set(CURLOPT_HTTPHEADER, headers_.get());
}

void Transfer::AddHeader(const char* header) {
  headers_.reset(curl_slist_append(headers_.release(), header));
}

bool Transfer::MayBeAbandoned() const {
  return exchange_.abandoned && !(exchange_.runs_to_end && response_.times_sent > 0);
}

// libcurl calls this again when it resends, unasked, after a kept-alive connection died.
int Transfer::OnConnected(void* self, char*, char*, int, int) {
  auto& transfer = *static_cast<Transfer*>(self);
  const auto& abandoned = transfer.exchange_.abandoned;
  if (abandoned && abandoned()) return CURL_PREREQFUNC_ABORT;
  ++transfer.response_.times_sent;
  return CURL_PREREQFUNC_OK;
}

size_t Transfer::OnData(char* data, size_t, size_t size, void* self) {
  auto& transfer = *static_cast<Transfer*>(self);
  std::string& body = transfer.response_.reply.body;
  const size_t limit =
      transfer.HttpStatus() < 300 ? transfer.exchange_.max_reply_bytes : kMaxErrorPageBytes;
  if (body.size() + size > limit) {
    transfer.overflowed_ = true;
    return 0;
  }
  body.append(data, size);
  return size;
}

int Transfer::HttpStatus() const {
  long status = 0;
  curl_easy_getinfo(handle(), CURLINFO_RESPONSE_CODE, &status);
  // "100 Continue" is not the answer.
  return status < 200 ? 0 : static_cast<int>(status);
}

Ending Transfer::EndingOf(CURLcode result) const {
  // A refusal stands even if its page, or the rest of our upload, did not get through.
  if (result == CURLE_OK || HttpStatus() >= 300) return Ending::kAnswered;
  if (overflowed_) return Ending::kReplyTooLarge;
  switch (result) {
    case CURLE_ABORTED_BY_CALLBACK:
      return Ending::kAbandoned;
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
      return Ending::kUntrusted;
    case CURLE_COULDNT_CONNECT:
      return Ending::kUnreachable;
    default:
      if (response_.times_sent == 0) return Ending::kUnreachable;
      return result == CURLE_OPERATION_TIMEDOUT ? Ending::kTimedOut : Ending::kBroken;
  }
}

void Transfer::End(CURLcode result) {
  response_.ending = EndingOf(result);
  response_.reply.status = HttpStatus();
  if (response_.ending != Ending::kAnswered) {
    response_.problem = error_.front() != '\0' ? error_.data() : curl_easy_strerror(result);
  }
  curl_off_t seconds = 0;
  curl_easy_getinfo(handle(), CURLINFO_RETRY_AFTER, &seconds);
  response_.retry_after = absl::Seconds(seconds);
  curl_off_t uploaded = 0;
  curl_easy_getinfo(handle(), CURLINFO_SIZE_UPLOAD_T, &uploaded);
  response_.upload_cut =
      response_.ending == Ending::kBroken && std::cmp_less(uploaded, exchange_.body.size());
}

void Transfer::Deliver() {
  std::string& body = response_.reply.body;
  body.reserve(body.size() + simdjson::SIMDJSON_PADDING);
  done_(std::move(response_));
}

}  // namespace couchdb_agent::couch
