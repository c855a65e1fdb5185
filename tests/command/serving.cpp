#include "tests/command/serving.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "reel/deploy.h"
#include "reel/reel.h"
#include "tests/support/programs.h"
#include "tests/support/testing.h"

namespace reel::deploy {
namespace {

constexpr std::chrono::seconds kPatience(120);

std::vector<std::string> serving(const std::string& model, std::vector<std::string> options) {
  options.insert(options.begin(), {"serve", model, "--port", "0"});
  return options;
}

void append_json(const Shape& shape, size_t axis, const double*& next, std::string& out) {
  if (axis == shape.size()) {
    out += fmt::format("{:.17g}", *next++);
    return;
  }
  out += '[';
  for (int64_t i = 0; i < shape[axis]; ++i) {
    if (i > 0) out += ',';
    append_json(shape, axis + 1, next, out);
  }
  out += ']';
}

}  // namespace

bool eventually(const std::function<bool()>& condition) {
  const auto end = std::chrono::steady_clock::now() + kPatience;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > end) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(3));
  }
  return true;
}

Process::Process(const Scratch& folder, std::vector<std::string> arguments,
                 const std::string& input) {
  arguments.insert(arguments.begin(), built("deploy/reel"));
  std::vector<char*> pointers(arguments.size() + 1);
  for (size_t i = 0; i < arguments.size(); ++i) pointers[i] = arguments[i].data();

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, (folder / "").c_str());
  posix_spawn_file_actions_addopen(&actions, 0, streams_.holding(input).c_str(), O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, 1, (streams_ / "out").c_str(), O_WRONLY | O_CREAT,
                                   0600);
  posix_spawn_file_actions_addopen(&actions, 2, (streams_ / "err").c_str(), O_WRONLY | O_CREAT,
                                   0600);
  const int error = posix_spawn(&id_, pointers[0], &actions, nullptr, pointers.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  REQUIRE(error == 0);
}

Process::~Process() {
  if (id_ != 0) {
    kill(id_, SIGKILL);
    waitpid(id_, nullptr, 0);
  }
  // A server outlives the report of a race, and no reply would show it.
  if (has(err(), "Sanitizer")) FAIL_CHECK(err());
}

void Process::signal(int number) const {
  REQUIRE(id_ != 0);
  kill(id_, number);
}

bool Process::has_ended() {
  if (id_ != 0 && waitpid(id_, &status_, WNOHANG) == id_) id_ = 0;
  return id_ == 0;
}

int Process::status() {
  REQUIRE(eventually([&] { return has_ended(); }));
  return WIFEXITED(status_) ? WEXITSTATUS(status_) : -WTERMSIG(status_);
}

Client::Client(int port) : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  const timeval patience{kPatience.count(), 0};
  setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  setsockopt(socket_, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
  // Where this fails, so does all that follows: `receive` gives no reply.
  std::ignore = connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address);
}

Client::~Client() { close(socket_); }

void Client::send(std::string_view bytes) const {
  ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

bool Client::fill() {
  char bytes[65536];
  const ssize_t count = recv(socket_, bytes, sizeof bytes, 0);
  has_ended_ = count == 0 || (count < 0 && errno == ECONNRESET);
  if (count > 0) unread_.append(bytes, count);
  return count > 0;
}

Reply Client::receive() {
  while (!has(unread_, "\r\n\r\n")) {
    if (!fill()) return {};
  }
  const std::string head = unread_.substr(0, unread_.find("\r\n\r\n") + 4),
                    key = "Content-Length: ";
  const size_t length = has(head, key) ? std::stoul(head.substr(head.find(key) + key.size())) : 0;
  while (unread_.size() < head.size() + length) {
    if (!fill()) return {};
  }
  Reply reply{std::stoi(head.substr(head.find(' '))), head, unread_.substr(head.size(), length)};
  unread_.erase(0, head.size() + length);
  return reply;
}

bool Client::sees_end() { return !fill() && has_ended_ && unread_.empty(); }

std::string post(const std::string& path, const std::string& body, const std::string& headers) {
  return fmt::format("POST {} HTTP/1.1\r\nHost: localhost\r\n{}Content-Length: {}\r\n\r\n{}", path,
                     headers, body.size(), body);
}

std::string get(const std::string& path) {
  return fmt::format("GET {} HTTP/1.1\r\nHost: localhost\r\n\r\n", path);
}

Server::Server(const Scratch& folder, const std::string& model, std::vector<std::string> options)
    : Process(folder, serving(model, std::move(options))) {
  eventually([&] { return out().ends_with('\n') || has_ended(); });
  const std::string line = out();
  CAPTURE(line, err());
  REQUIRE(has(line, " at http://127.0.0.1:"));
  port = std::stoi(line.substr(line.rfind(':') + 1));
  url = "http://127.0.0.1:" + std::to_string(port);
}

double Server::metric(const std::string& start) const {
  const std::string report = ask(get("/metrics")).body;
  const size_t line = report.find('\n' + start);
  CAPTURE(report, start);
  REQUIRE(line != std::string::npos);
  return std::stod(report.substr(report.find("} ", line) + 2));
}

void require_refusal(const Reply& reply, int status, std::string_view fragment) {
  CAPTURE(reply.head, reply.body, fragment);
  REQUIRE(reply.status == status);
  REQUIRE(has(reply.head, "Content-Type: application/json\r\n"));
  REQUIRE(reply.body.starts_with(R"({"error": ")"));
  REQUIRE(reply.body.ends_with("\"}\n"));
  REQUIRE(has(reply.body, fragment));
}

std::string json_of(const Tensor& tensor) {
  const std::vector<double> values = tensor.to_vector<double>();
  const double* next = values.data();
  std::string out;
  append_json(tensor.shape(), 0, next, out);
  return out;
}

std::vector<double> numbers_in(const std::string& words) {
  std::vector<double> numbers;
  bool is_quoted = false;
  for (const char* at = words.c_str(); *at != 0;) {
    is_quoted = is_quoted != (*at == '"');
    char* end = nullptr;
    const double number = std::strtod(at, &end);
    const bool is_number = !is_quoted && end != at;
    if (is_number) numbers.push_back(number);
    at = is_number ? end : at + 1;
  }
  return numbers;
}

void save_half_plus(const std::string& path, double offset) {
  const auto model = function([&](const Tensor& x) { return (x / 2) + offset; });
  save(path, model.concrete(TensorSpec({dynamic}, float32)), {{"x"}, {"y"}});
}

}  // namespace reel::deploy
