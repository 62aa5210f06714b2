#pragma once

#include <curl/curl.h>

#include <array>
#include <functional>
#include <memory>

#include "service/couch/transport.h"

namespace couchdb_agent::couch {

// An exchange as a libcurl easy handle. One thread at a time may use it.
class Transfer {
 public:
  Transfer(Exchange exchange, std::function<void(Response)> done);
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;

  CURL* handle() const { return handle_.get(); }

  // Whether `Abandoned` may still turn true.
  bool MayBeAbandoned() const;
  bool Abandoned() const { return MayBeAbandoned() && exchange_.abandoned(); }

  // Records how the transfer ended: as libcurl saw it, or for a reason of the loop's.
  void End(CURLcode result);
  void End(Ending ending) { response_.ending = ending; }

  // Calls `done`.
  void Deliver();

 private:
  template <typename Value>
  void Set(CURLoption option, Value value) {
    curl_easy_setopt(handle(), option, value);
  }
  void SetConnection();
  void SetIdentity();
  void SetRequest();
  void AddHeader(const char* header);
  Ending EndingOf(CURLcode result) const;
  int HttpStatus() const;

  static int OnConnected(void* self, char*, char*, int, int);
  static size_t OnData(char* data, size_t, size_t size, void* self);

  const Exchange exchange_;
  const std::function<void(Response)> done_;
  Response response_;
  bool overflowed_ = false;
  std::array<char, CURL_ERROR_SIZE> error_{};
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{nullptr,
                                                                       curl_slist_free_all};
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle_{curl_easy_init(),
                                                                    curl_easy_cleanup};
};

const char* MethodName(Method method);

}  // namespace couchdb_agent::couch
