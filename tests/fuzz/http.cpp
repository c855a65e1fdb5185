// The target that speaks HTTP: reel frames each request, around what cpp-httplib parses.
#include "deploy/serve/http.h"

#include <sys/socket.h>
#include <unistd.h>

#include "tests/fuzz/targets.h"

namespace reel::fuzz {
namespace {

constexpr int64_t kMaxBody = 64;

struct Counter final : serve::Responder {
  serve::HttpReply answer(const serve::HttpRequest& request) override {
    largest_body = std::max(largest_body, std::ssize(request.body));
    answered_after_refusal = answered_after_refusal || refusals > 0;
    ++answers;
    return {.body = "{}"};
  }
  serve::HttpReply refuse(const serve::HttpRequest& /*request*/,
                          const serve::Refusal& refusal) override {
    ++refusals;
    return {refusal.status, "{}"};
  }

  int answers = 0, refusals = 0;
  int64_t largest_body = 0;
  bool answered_after_refusal = false;
};

/// The bytes are all that a client sends. It reads no reply, so the server must not wait for it.
void converse(std::string_view bytes) {
  static const serve::Options options{.max_body = kMaxBody, .client_timeout = 0.01};
  static Counter counter;
  static const serve::Http http(options, counter);
  counter = {};

  int ends[2];
  promise(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0, "sockets can be made");
  promise(write(ends[0], bytes.data(), bytes.size()) >= 0, "the input can be written");
  shutdown(ends[0], SHUT_WR);
  const serve::Signs signs;
  serve::Connection connection(ends[1], true, options, signs);
  http.converse(connection);
  close(ends[0]);

  promise(counter.largest_body <= kMaxBody, "no body is above the limit");
  promise(!counter.answered_after_refusal, "what follows a refused request is no request");
  if (counter.answers == 0 || counter.refusals > 0) throw Error("refused");
}

Seeds conversations() {
  using namespace std::string_literals;
  const std::string post = "POST /v1/models/m:predict HTTP/1.1\r\nHost: a\r\n";
  const std::string deflated = "\x78\x9c\xab\xae\x05\x00\x01\x75\x00\xf9"s;
  return {"GET /health?a=%20 HTTP/1.0\r\nConnection: keep-alive\r\n\r\nHEAD / HTTP/1.1\r\n\r\n",
          post + "Origin: b\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n{}" + post + "\r\n",
          post + "Transfer-Encoding: chunked\r\n\r\n1\r\n{\r\n1\r\n}\r\n0\r\n\r\n",
          post + "Content-Encoding: deflate\r\nContent-Length: 10\r\n\r\n" + deflated,
          "GET / HTTP/1.1\r\nRange: bytes=0-1\r\nAccept-Encoding: gzip\r\n\r\n"};
}

}  // namespace

Target http_target() { return {"http", converse, conversations}; }

}  // namespace reel::fuzz
