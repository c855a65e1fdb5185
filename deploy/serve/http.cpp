#include "deploy/serve/http.h"

#include <httplib.h>

#include <charconv>

#include "lib/core/fail.h"

namespace reel::serve {
namespace {

/// Below the length of a line at which a newer httplib gives up without a reply.
constexpr int64_t kLongestHead = 24576;
/// Bodies up to this size are always taken. Together, larger ones may be as large as a few of the
/// largest.
constexpr int64_t kSmallBody = kMebibyte / 4, kLargestBodiesAtOnce = 8;

/// It has the virtual functions of every version of httplib, so none is marked as an override.
// NOLINTBEGIN(modernize-use-override)
class ConnectionStream final : public httplib::Stream {
 public:
  explicit ConnectionStream(Connection& connection) : connection_(connection) {}

  ssize_t read(char* bytes, size_t count) {
    return static_cast<ssize_t>(connection_.read(bytes, count));
  }
  ssize_t write(const char* bytes, size_t count) {
    return connection_.write({bytes, count}) ? static_cast<ssize_t>(count) : -1;
  }

  // The connection does its own waiting, and its socket is none of httplib's business.
  bool is_readable() const { return true; }
  bool is_writable() const { return true; }
  bool wait_readable() const { return true; }
  bool wait_writable() const { return true; }
  void get_remote_ip_and_port(std::string&, int&) const {}
  void get_local_ip_and_port(std::string&, int&) const {}
  socket_t socket() const { return INVALID_SOCKET; }
  time_t duration() const { return 0; }

 private:
  Connection& connection_;
};
// NOLINTEND(modernize-use-override)

std::string lower_case(std::string words) {
  for (char& letter : words) letter = static_cast<char>(std::tolower(static_cast<uint8_t>(letter)));
  return words;
}

/// One request, from its first byte to its reply.
class Exchange {
 public:
  Exchange(Connection& connection, const Options& options, Responder& responder,
           std::atomic<int64_t>& bytes_held)
      : connection_(connection), options_(options), responder_(responder), all_held_(bytes_held) {
    connection.allow(kLongestHead);
  }
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange() { all_held_ -= held_; }

  /// Leaves httplib only the headers that frame the body. By the others it would parse forms, cut
  /// the reply into ranges, and compress it at a cost far above the call's.
  void take_head(httplib::Request& head) {
    request_.method = head.method;
    request_.path = std::exchange(head.path, std::string("/"));
    if (head.has_header("Origin")) request_.origin = head.get_header_value("Origin");
    request_.is_local = connection_.is_local() && !head.has_header("Forwarded") &&
                        !head.has_header("X-Forwarded-For") && !head.has_header("X-Real-IP");
    const std::string wish = lower_case(head.get_header_value("Connection"));
    keeps_alive_ = head.version == "HTTP/1.0" ? wish == "keep-alive" : wish != "close";
    head.ranges.clear();
    const httplib::Request given = without_headers(head);
    try {
      frame(given, head);
    } catch (const Refusal& refusal) {
      refusal_ = refusal;
    }
  }

  bool wants_body() const { return !refusal_ && !is_read_ && request_.method == "POST"; }

  void read_body(const httplib::ContentReader& reader) {
    // Chunks and compression may add to the bytes on the wire.
    connection_.allow((2 * options_.max_body) + kLongestHead);
    const bool is_whole = reader([&](const char* bytes, size_t count) {
      if (has_room_for(std::ssize(request_.body) + static_cast<int64_t>(count))) {
        request_.body.append(bytes, count);
      }
      return !refusal_;
    });
    is_read_ = is_whole && connection_.fault() == Connection::Fault::none;
    if (is_read_ || refusal_) return;
    refusal_ = explain_fault(too_large(), {400,
                                           "the body is cut short, or its chunks or its "
                                           "compression are invalid"});
  }

  void reply(httplib::Response& response) {
    connection_.allow(0);
    HttpReply reply =
        refusal_ ? responder_.refuse(request_, *refusal_) : responder_.answer(request_);
    response.status = reply.status;
    response.body = std::move(reply.body);
    response.set_header("Content-Type", reply.type);
    for (const auto& [name, value] : reply.headers) response.set_header(name, value);
    is_answered_ = true;
  }

  /// For a status above 399, which httplib may have chosen by itself.
  void explain(httplib::Response& response) {
    if (is_answered_) return;
    is_read_ = false;
    refusal_ =
        explain_fault({431, text("the request's head is above {} bytes", kLongestHead)},
                      {response.status, "the request line or a header is invalid or too long"});
    reply(response);
  }

  void announce_end(httplib::Response& response) {
    keeps_alive_ = keeps_alive_ && is_read_ && !refusal_ && !connection_.should_give_way();
    response.headers.erase("Keep-Alive");
    response.headers.erase("Connection");
    response.set_header("Connection", keeps_alive_ ? "keep-alive" : "close");
  }

  bool is_read() const { return is_read_; }
  bool keeps_alive() const { return keeps_alive_; }

 private:
  static httplib::Request without_headers(httplib::Request& head) {
    httplib::Request holder;
    holder.headers.swap(head.headers);
    return holder;
  }

  void frame(const httplib::Request& given, httplib::Request& head) {
    const size_t lengths = given.get_header_value_count("Content-Length");
    const size_t codings = given.get_header_value_count("Transfer-Encoding");
    if (lengths + codings > 1) {
      throw Refusal(400, "a request may have one Content-Length or one Transfer-Encoding");
    }
    if (codings == 1) {
      if (lower_case(given.get_header_value("Transfer-Encoding")) != "chunked") {
        throw Refusal(501, "the only Transfer-Encoding that the server reads is chunked");
      }
      head.set_header("Transfer-Encoding", "chunked");
    } else {
      const uint64_t length = lengths == 0 ? 0 : length_in(given);
      is_read_ = length == 0;
      head.set_header("Content-Length", std::to_string(length));
    }
    const std::string encoding = lower_case(given.get_header_value("Content-Encoding"));
    if (encoding == "gzip" || encoding == "deflate") {
      head.set_header("Content-Encoding", encoding);
    } else if (!encoding.empty() && encoding != "identity") {
      throw Refusal(415, "the Content-Encoding must be gzip or deflate, or be left out");
    }
    if (wants_body() && lower_case(given.get_header_value("Expect")) == "100-continue") {
      head.set_header("Expect", "100-continue");
    }
  }

  uint64_t length_in(const httplib::Request& given) const {
    const std::string digits = given.get_header_value("Content-Length");
    const char* end = digits.data() + digits.size();
    uint64_t length = UINT64_MAX;
    if (digits.empty() || std::from_chars(digits.data(), end, length).ptr != end) {
      throw Refusal(400, "the Content-Length is no number");
    }
    if (std::cmp_greater(length, options_.max_body)) throw too_large();
    return length;
  }

  bool has_room_for(int64_t size) {
    if (size > options_.max_body) {
      refusal_ = too_large();
    } else if (size > kSmallBody) {
      const int64_t more = size - std::exchange(held_, size);
      if ((all_held_ += more) > kLargestBodiesAtOnce * options_.max_body) {
        refusal_ = Refusal(503, "the server holds too many large requests; try again");
      }
    }
    return !refusal_;
  }

  Refusal too_large() const {
    return {413, text("the body is above {} bytes (--max-body)", options_.max_body)};
  }

  Refusal explain_fault(const Refusal& if_too_long, const Refusal& otherwise) const {
    if (connection_.fault() == Connection::Fault::late) {
      return {408, text("the request did not arrive within {} s (--client-timeout)",
                        options_.client_timeout)};
    }
    return connection_.fault() == Connection::Fault::too_long ? if_too_long : otherwise;
  }

  Connection& connection_;
  const Options& options_;
  Responder& responder_;
  std::atomic<int64_t>& all_held_;
  int64_t held_ = 0;
  HttpRequest request_;
  std::optional<Refusal> refusal_;
  bool is_read_ = false, is_answered_ = false, keeps_alive_ = false;
};

/// httplib gives its handlers no context, but calls them on the connection's thread.
thread_local Exchange* current = nullptr;

}  // namespace

class Http::Server : httplib::Server {
 public:
  Server(const serve::Options& options, Responder& responder)
      : options_(options), responder_(responder) {
    using httplib::Request, httplib::Response;
    set_payload_max_length(SIZE_MAX);
    set_pre_routing_handler([](const Request&, Response& response) {
      if (current->wants_body()) return HandlerResponse::Unhandled;
      current->reply(response);
      return HandlerResponse::Handled;
    });
    Post("/", [](const Request&, Response& response, const httplib::ContentReader& reader) {
      current->read_body(reader);
      current->reply(response);
    });
    set_error_handler([](const Request&, Response& response) { current->explain(response); });
    set_post_routing_handler(
        [](const Request&, Response& response) { current->announce_end(response); });
  }

  void converse(Connection& connection) {
    ConnectionStream stream(connection);
    bool goes_on = true, is_read = true;
    while (goes_on && connection.await_request()) {
      Exchange exchange(connection, options_, responder_, bytes_held_);
      current = &exchange;
      const bool is_written =
          process(stream, [&](httplib::Request& head) { exchange.take_head(head); });
      current = nullptr;
      if (!connection.flush() || !is_written) return;
      goes_on = exchange.keeps_alive();
      is_read = exchange.is_read();
    }
    if (!is_read && connection.fault() != Connection::Fault::late) connection.linger();
  }

 private:
  /// Newer versions of httplib also take the addresses of both ends.
  bool process(auto& stream, const auto& take_head) {
    bool is_closed = false;
    if constexpr (requires { this->process_request(stream, false, is_closed, take_head); }) {
      return process_request(stream, false, is_closed, take_head);
    } else {
      return process_request(stream, "", 0, "", 0, false, is_closed, take_head);
    }
  }

  const serve::Options& options_;
  Responder& responder_;
  std::atomic<int64_t> bytes_held_{0};
};

Http::Http(const Options& options, Responder& responder)
    : server_(std::make_unique<Server>(options, responder)) {}

Http::~Http() = default;

void Http::converse(Connection& connection) const { server_->converse(connection); }

}  // namespace reel::serve
