// Runs the `reel` command as a user would, and talks to the servers that it starts.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "reel/tensor.h"
#include "tests/io/scratch.h"

namespace reel::deploy {

/// Waits for up to two minutes, and tells whether the condition came to hold.
bool eventually(const std::function<bool()>& condition);

inline bool has(std::string_view whole, std::string_view part) {
  return whole.find(part) != std::string_view::npos;
}

/// The command, started in `folder`. If it still runs when this ends, it is killed.
class Process {
 public:
  Process(const Scratch& folder, std::vector<std::string> arguments, const std::string& input = {});
  ~Process();

  void signal(int number) const;
  bool has_ended();
  /// Waits for its exit status, which is negative if a signal ended it.
  int status();
  std::string out() const { return contents(streams_ / "out"); }
  std::string err() const { return contents(streams_ / "err"); }

 private:
  Scratch streams_;
  pid_t id_ = 0;
  int status_ = 0;
};

struct Reply {
  int status = 0;  ///< 0 if none came.
  std::string head{}, body{};
};

/// One connection to a port on loopback. It knows no HTTP library, so that it can break any rule.
class Client {
 public:
  explicit Client(int port);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  void send(std::string_view bytes) const;
  Reply receive();
  Reply ask(std::string_view request) {
    send(request);
    return receive();
  }
  /// Waits for the server to close, and tells whether it sent nothing more.
  bool sees_end();

 private:
  bool fill();

  int socket_;
  bool has_ended_ = false;
  std::string unread_;
};

/// Each of `headers` ends its own line.
std::string post(const std::string& path, const std::string& body, const std::string& headers = {});
std::string get(const std::string& path);

/// `reel serve`, on a free port.
class Server : public Process {
 public:
  Server(const Scratch& folder, const std::string& model, std::vector<std::string> options = {});

  Reply ask(std::string_view request) const { return Client(port).ask(request); }
  /// Of the model that is named "model".
  Reply predict(const std::string& body) const {
    return ask(post("/v1/models/model:predict", body));
  }
  /// The value of the first series whose line begins so.
  double metric(const std::string& start) const;

  int port = 0;
  std::string url;
};

/// Requires an `{"error": ...}` with this status, whose body holds `fragment`.
void require_refusal(const Reply& reply, int status, std::string_view fragment);

/// As nested lists, with enough digits for a float64.
std::string json_of(const Tensor& tensor);
/// Those outside of strings, in order, as the C library reads them.
std::vector<double> numbers_in(const std::string& words);

/// Saves x / 2 + `offset`, of a float32 vector, as in TensorFlow Serving's own example.
void save_half_plus(const std::string& path, double offset);

}  // namespace reel::deploy
