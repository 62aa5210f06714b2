#include "service/couch/failure.h"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "proto/support/error.h"

namespace couchdb_agent::couch {
namespace {

constexpr size_t kMaxQuotedBytes = 300;
// A shorter password turns up in ordinary words.
constexpr size_t kMinRecognizablePassword = 6;

// The two members of CouchDB's error object; empty for any other page.
struct Complaint {
  std::string error;
  std::string reason;
};

struct Verdict {
  v1::ErrorCode code;
  Recovery recovery = Recovery::kNone;
  // Empty for the code's usual one.
  std::string_view remedy;
};

Complaint ReadComplaint(const Reply& reply) {
  simdjson::dom::parser parser;
  const auto page = parser.parse(reply.body);
  const auto member = [&](const char* name) {
    std::string_view text;
    return page[name].get(text) == simdjson::SUCCESS ? std::string(text) : std::string();
  };
  return {member("error"), member("reason")};
}

// CouchDB answers 401, not 403, to a user who logged in but is no administrator.
bool WantsAdministrator(const Complaint& complaint) {
  return absl::StrContains(complaint.reason, "server admin");
}

// The server's words, made fit for one line of a message.
std::string Quotable(std::string text, const Identity& identity) {
  if (!identity.password.empty() &&
      (absl::StrContains(text, absl::Base64Escape(identity.username + ":" + identity.password)) ||
       (identity.password.size() >= kMinRecognizablePassword &&
        absl::StrContains(text, identity.password)))) {
    return {};
  }
  if (!simdjson::validate_utf8(text)) text = absl::CHexEscape(text);
  if (text.size() > kMaxQuotedBytes) {
    size_t end = kMaxQuotedBytes;
    while ((text[end] & 0xC0) == 0x80) --end;
    text.replace(end, std::string::npos, "...");
  }
  std::ranges::replace_if(text, absl::ascii_iscntrl, ' ');
  return text;
}

Verdict JudgeUnauthorized(const Complaint& complaint, const Identity& identity) {
  if (identity.username.empty()) {
    return {v1::ERROR_CODE_AUTHENTICATION_FAILED, Recovery::kNone,
            "The request was anonymous: set username and password, and leave disableAuth off."};
  }
  if (WantsAdministrator(complaint)) {
    return {v1::ERROR_CODE_PERMISSION_DENIED, Recovery::kNone,
            "The login is right, but only a server administrator may create, delete or list "
            "databases. Use one, or create the database beforehand and add the user to its "
            "members."};
  }
  return {v1::ERROR_CODE_AUTHENTICATION_FAILED};
}

Verdict JudgeStatus(int status, const Complaint& complaint, const Identity& identity) {
  switch (status) {
    case 401:
      return JudgeUnauthorized(complaint, identity);
    case 403:
      return {v1::ERROR_CODE_PERMISSION_DENIED, Recovery::kNone,
              absl::StrContains(complaint.reason, "temporarily locked")
                  ? "CouchDB locked the user out after failed logins. Correct the password "
                    "wherever it is used, and wait five minutes."
                  : ""};
    case 404:
      return {v1::ERROR_CODE_DATABASE_NOT_FOUND, Recovery::kSecondOpinion};
    case 409:
      return {v1::ERROR_CODE_DOCUMENT_CONFLICT};
    case 413:
      return {v1::ERROR_CODE_TOO_LARGE};
    case 429:
      return {v1::ERROR_CODE_SERVER_OVERLOADED, Recovery::kSlowDown};
    case 408:
    case 500:
    case 502:
    case 503:
    case 504:
      return {v1::ERROR_CODE_SERVER_ERROR, Recovery::kRetry};
    default:
      break;
  }
  if (complaint.error == "nodedown") return {v1::ERROR_CODE_SERVER_ERROR, Recovery::kRetry};
  if (status >= 500) return {v1::ERROR_CODE_SERVER_ERROR};
  if (status < 400) {
    return {v1::ERROR_CODE_REQUEST_REJECTED, Recovery::kNone,
            "Redirects are not followed: set host, port, enableTls and pathPrefix to where CouchDB "
            "itself answers."};
  }
  return {v1::ERROR_CODE_REQUEST_REJECTED, Recovery::kNone,
          complaint.error.empty()
              ? "The answer is not CouchDB's: check port, enableTls, pathPrefix "
                "and any proxy on the way."
              : ""};
}

Failure ToFailure(const Verdict& verdict, const std::string& detail, int http_status) {
  return {MakeError(verdict.code, detail, verdict.remedy), verdict.recovery, http_status};
}

Failure ClassifyAnswer(const Reply& reply, std::string_view request, const Identity& identity) {
  const Complaint complaint = ReadComplaint(reply);
  std::string detail = fmt::format("{} got HTTP {}", request, reply.status);
  for (const std::string& words : {complaint.error, complaint.reason}) {
    if (const std::string text = Quotable(words, identity); !text.empty()) detail += ": " + text;
  }
  return ToFailure(JudgeStatus(reply.status, complaint, identity), detail, reply.status);
}

}  // namespace

Failure Classify(const Response& response, std::string_view request, const Identity& identity) {
  const auto fail = [&](const Verdict& verdict, std::string_view what) {
    std::string detail = fmt::format("{} {}", request, what);
    if (!response.problem.empty())
      detail += fmt::format(" ({})", Quotable(response.problem, identity));
    return ToFailure(verdict, detail, response.reply.status);
  };
  switch (response.ending) {
    case Ending::kAnswered:
      break;
    case Ending::kUnreachable:
      return fail({v1::ERROR_CODE_SERVER_UNREACHABLE, Recovery::kRetry}, "could not connect");
    case Ending::kUntrusted: {
      Failure failure = fail({v1::ERROR_CODE_SERVER_UNREACHABLE, Recovery::kOtherNode,
                              "Give the server's certificate authority in certificatePath or "
                              "certificate, and use a host name that its certificate lists."},
                             "was not sent, and is not retried: the TLS certificate was refused");
      v1::Error error = ToError(failure.status);
      error.set_retryable(false);
      failure.status = ToStatus(error);
      return failure;
    }
    case Ending::kTimedOut:
      return fail({v1::ERROR_CODE_SERVER_UNREACHABLE, Recovery::kRetry,
                   "Check the server's load, then lower writeBatchSize or raise "
                   "requestTimeoutMilliseconds."},
                  "timed out");
    case Ending::kBroken:
      return response.reply.status == 0
                 ? fail({v1::ERROR_CODE_SERVER_UNREACHABLE, Recovery::kRetry}, "got no answer")
                 : fail({v1::ERROR_CODE_SERVER_ERROR, Recovery::kRetry}, "got part of an answer");
    case Ending::kReplyTooLarge:
      return fail({v1::ERROR_CODE_TOO_LARGE}, "got a longer answer than the agent takes");
    case Ending::kAbandoned:
      return fail({v1::ERROR_CODE_CANCELLED}, "was abandoned");
    case Ending::kShutDown:
      return fail({v1::ERROR_CODE_AGENT_UNAVAILABLE}, "was cut off by the agent's shutdown");
  }
  return ClassifyAnswer(response.reply, request, identity);
}

bool IsUncertain(const Response& response) {
  const int status = response.reply.status;
  const bool definite = response.ending == Ending::kAnswered && status < 500 && status != 408;
  return response.times_sent > (definite ? 1 : 0);
}

bool RefusesLogin(const Response& response) {
  return response.reply.status == 401 && !WantsAdministrator(ReadComplaint(response.reply));
}

}  // namespace couchdb_agent::couch
