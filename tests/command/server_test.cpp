// What the server does of HTTP, its limits, its versions and its end.
#include <fmt/format.h>
#include <zlib.h>

#include <atomic>
#include <csignal>
#include <list>
#include <thread>

#include "reel/deploy.h"
#include "reel/reel.h"
#include "tests/command/serving.h"
#include "tests/support/testing.h"

namespace reel::deploy {
namespace {

namespace fs = std::filesystem;

const std::string kPath = "/v1/models/model:predict";
const std::string kBody = R"({"instances": [1]})", kAnswer = "{\"predictions\": [3.5]}\n";

struct HalfPlusThree {
  explicit HalfPlusThree(std::vector<std::string> options = {})
      : server(folder, saved(), std::move(options)) {}

  std::string saved() const {
    save_half_plus(folder / "model.reel", 3);
    return "model.reel";
  }

  Scratch folder;
  Server server;
};

std::string padded(size_t size) { return kBody + std::string(size - kBody.size(), ' '); }

std::string in_chunks(const std::string& body) {
  std::string request = "POST " + kPath + " HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n";
  for (size_t at = 0; at < body.size(); at += 100) {
    const std::string chunk = body.substr(at, 100);
    request += fmt::format("{:x}\r\n{}\r\n", chunk.size(), chunk);
  }
  return request + "0\r\n\r\n";
}

std::string gzipped(const std::string& body) {
  const Scratch folder;
  gzFile file = gzopen((folder / "body").c_str(), "w");
  gzwrite(file, body.data(), body.size());
  gzclose(file);
  return post(kPath, contents(folder / "body"), "Content-Encoding: gzip\r\n");
}

std::string head_for(size_t length, const std::string& headers = {}) {
  return fmt::format("POST {} HTTP/1.1\r\n{}Content-Length: {}\r\n\r\n", kPath, headers, length);
}

}  // namespace

TEST_CASE("a body is JSON whatever its headers say") {
  const HalfPlusThree model;
  Client client(model.server.port);
  for (const std::string header :
       {"Content-Type: application/x-www-form-urlencoded", "Content-Type: multipart/form-data",
        "Content-Type: text/plain", "Range: bytes=0-3", "Accept-Encoding: gzip, br"}) {
    CAPTURE(header);
    REQUIRE(client.ask(post(kPath, padded(300000), header + "\r\n")).body == kAnswer);
  }
  REQUIRE(client.ask(in_chunks(padded(1000))).body == kAnswer);
  REQUIRE(client.ask(gzipped(kBody)).body == kAnswer);

  client.send(post(kPath, kBody) + post(kPath, R"({"inputs": [2]})"));
  REQUIRE(client.receive().body == kAnswer);
  REQUIRE(client.receive().body == "{\"outputs\": [4.0]}\n");
  require_refusal(client.ask("POST " + kPath + " HTTP/1.1\r\n\r\n"), 400, "got the end");
  REQUIRE(client.ask(post(kPath, kBody, "Connection: close\r\n")).body == kAnswer);
  REQUIRE(client.sees_end());
}

TEST_CASE("a request that breaks a limit or a rule of HTTP is refused, and its connection closed") {
  const HalfPlusThree model({"--max-body", "4KiB", "--max-depth", "5"});
  const Server& server = model.server;
  for (const std::string& request :
       {post(kPath, padded(4096)), in_chunks(padded(4096)), gzipped(padded(4096))}) {
    REQUIRE(server.ask(request).body == kAnswer);
  }
  std::string many_headers;
  for (int i = 0; i < 5; ++i) many_headers += "X-Long: " + std::string(7000, 'a') + "\r\n";
  std::string wasteful_chunks;
  for (int i = 0; i < 1000; ++i) wasteful_chunks += "1;" + std::string(100, 'x') + "\r\n \r\n";
  const std::string start = "POST " + kPath + " HTTP/1.1\r\n";
  const std::tuple<std::string, int, std::string> cases[] = {
      {post(kPath, padded(4097)), 413, "4096 bytes"},
      {post(kPath, padded(8 << 20)), 413, "--max-body"},
      {in_chunks(padded(4097)), 413, "--max-body"},
      {gzipped(padded(1 << 20)), 413, "--max-body"},
      {head_for(5000, "Expect: 100-continue\r\n"), 413, "--max-body"},
      {start + "Content-Length: 99999999999999999999999\r\n\r\n", 413, "--max-body"},
      {start + "Transfer-Encoding: chunked\r\n\r\n" + wasteful_chunks, 413, "--max-body"},
      {post(kPath, kBody, many_headers), 431, "head"},
      {get('/' + std::string(1 << 20, 'a')), 431, "head"},
      {start + "Content-Length: -1\r\n\r\n", 400, ""},
      {post(kPath, kBody, "Transfer-Encoding: chunked\r\n"), 400, ""},
      {start + "Transfer-Encoding: chunked\r\n\r\nzz\r\n", 400, "chunks"},
      {start + "Transfer-Encoding: gzip\r\n\r\n", 501, "chunked"},
      {post(kPath, kBody, "Content-Encoding: gzip\r\n"), 400, "compression"},
      {post(kPath, kBody, "Content-Encoding: zip\r\n"), 415, "Content-Encoding"},
      {post(kPath, "", "Content-Encoding: zip\r\n"), 415, "Content-Encoding"},
      {std::string("\x16\x03\x01\x00\r\n", 6), 400, "invalid"},
  };
  for (const auto& [request, status, fragment] : cases) {
    CAPTURE(request.substr(0, 200));
    Client client(server.port);
    require_refusal(client.ask(request), status, fragment);
    REQUIRE(client.sees_end());
  }
  // A chunk's size that never ends meets the server's limit, or first that of a newer httplib.
  const int endless =
      server.ask(start + "Transfer-Encoding: chunked\r\n\r\n" + std::string(1 << 20, '0')).status;
  REQUIRE((endless == 413 || endless == 400));
  REQUIRE(server.predict(R"({"instances": [1], "other": [[[[]]]]})").body == kAnswer);
  require_refusal(server.predict(R"({"instances": [1], "other": [[[[[]]]]]})"), 400, "--max-depth");
  // httplib reads this header with a regular expression, which recurses.
  REQUIRE(
      server.ask(post(kPath, kBody, "Range: bytes=" + std::string(8000, '1') + "-\r\n")).status >
      0);
  REQUIRE(server.predict(kBody).body == kAnswer);
}

TEST_CASE("large bodies together have a limit, which spares small ones") {
  const HalfPlusThree model({"--max-body", "1MiB", "--client-timeout", "3600"});
  const std::string large = post(kPath, padded(1 << 20));
  {
    std::list<Client> holders;
    REQUIRE(eventually([&] {
      holders.emplace_back(model.server.port).send(large.substr(0, large.size() - 1));
      return model.server.ask(large).status == 503;
    }));
    REQUIRE(holders.size() >= 8);
    REQUIRE(model.server.predict(kBody).body == kAnswer);
  }
  REQUIRE(eventually([&] { return model.server.ask(large).body == kAnswer; }));
}

TEST_CASE("a request may not ask for a huge tensor, nor for an endless call") {
  const Scratch folder;
  const auto outer = function([](const Tensor& x) { return sum(expand_dims(x, 1) * x, 1); });
  const auto endless = function([](const Tensor& x) {
    return while_loop([](const Tensor& y) { return y > 0; }, [](const Tensor& y) { return y + 1; },
                      x);
  });
  save(folder / "model.reel", {{"outer", outer.concrete(TensorSpec({dynamic}, float32))},
                               {"endless", endless.concrete(TensorSpec({}, float32))}});
  const auto ones_of = [](int count) { return R"({"inputs": )" + json_of(ones({count})) + "}"; };
  SECTION("size") {
    const Server server(folder, "model.reel", {"--max-tensor", "40000"});
    REQUIRE(numbers_in(server.predict(ones_of(100)).body) == std::vector<double>(100, 100));
    require_refusal(server.predict(ones_of(101)), 413, "40804 bytes");
    REQUIRE_ERROR(Session(server.url).run({"output"}, {{"input", ones({101})}}), "--max-tensor");
  }
  SECTION("time") {
    Server server(folder, "model.reel", {"--call-timeout", "0.05"});
    require_refusal(server.predict(R"({"signature_name": "endless", "inputs": 1})"), 504, "0.05 s");
    server.signal(SIGTERM);
    REQUIRE(server.status() == 0);
  }
}

TEST_CASE("a client that stalls is cut off") {
  const HalfPlusThree model({"--client-timeout", "0.1", "--idle-timeout", "0.1"});
  REQUIRE(Client(model.server.port).sees_end());
  for (const std::string& part : {head_for(100) + "{", std::string("GET /hea")}) {
    // A test that is slow to send would be cut off as idle.
    Reply reply;
    REQUIRE(eventually([&] { return (reply = model.server.ask(part)).status != 0; }));
    require_refusal(reply, 408, "--client-timeout");
  }
}

TEST_CASE("slow and idle clients cannot keep a good one out") {
  const HalfPlusThree model(
      {"--max-connections", "4", "--client-timeout", "3600", "--idle-timeout", "3600"});
  std::list<Client> slow;
  for (const std::string& part :
       {std::string(), std::string("PO"), head_for(100), get("/health")}) {
    slow.emplace_back(model.server.port).send(part);
    slow.emplace_back(model.server.port).send(part);
  }
  REQUIRE(model.server.predict(kBody).body == kAnswer);
  REQUIRE(model.server.metric("reel_connections") <= 4);
  slow.clear();
  REQUIRE(eventually([&] { return model.server.metric("reel_connections") == 1; }));
}

TEST_CASE("only the pages of an allowed origin may call the model") {
  const HalfPlusThree model({"--allow-origin", "http://a.test"});
  const Server& server = model.server;
  require_refusal(server.ask(post(kPath, kBody, "Origin: http://b.test\r\n")), 403,
                  "--allow-origin");
  const Reply allowed = server.ask(post(kPath, kBody, "Origin: http://a.test\r\n"));
  REQUIRE(allowed.body == kAnswer);
  REQUIRE(has(allowed.head, "Access-Control-Allow-Origin: http://a.test\r\n"));
  const std::string preflight = "OPTIONS " + kPath + " HTTP/1.1\r\nOrigin: http://";
  REQUIRE(server.ask(preflight + "a.test\r\n\r\n").status == 200);
  REQUIRE(!has(server.ask(preflight + "b.test\r\n\r\n").head, "Access-Control"));
  require_refusal(server.ask(post("/v1/session", "", "Origin: http://a.test\r\n")), 403,
                  "web page");
}

TEST_CASE("a signal lets open requests finish, and the server then exits with 0") {
  HalfPlusThree model({"--idle-timeout", "3600"});
  Server& server = model.server;
  Client idle(server.port), busy(server.port);
  REQUIRE(idle.ask(get("/health")).status == 200);
  REQUIRE(busy.ask(head_for(kBody.size(), "Expect: 100-continue\r\n")).status == 100);
  server.signal(GENERATE(SIGTERM, SIGINT));
  REQUIRE(eventually([&] { return has(server.err(), "stopping"); }));
  const Reply reply = busy.ask(kBody);
  REQUIRE(reply.body == kAnswer);
  REQUIRE(has(reply.head, "Connection: close\r\n"));
  REQUIRE(server.status() == 0);
  REQUIRE(idle.sees_end());
}

TEST_CASE("a server that cannot start says why") {
  const HalfPlusThree model;
  fs::create_directories(model.folder / "empty");
  fs::create_directories(model.folder / "bad/1");
  const std::tuple<std::string, std::string, std::string> cases[] = {
      {"model.reel", std::to_string(model.server.port), "in use"},
      {"missing.reel", "0", "missing.reel"},
      {"empty", "0", "holds no version"},
      {"bad", "0", "must have one .reel file"},
  };
  for (const auto& [path, port, fragment] : cases) {
    Process process(model.folder, {"serve", path, "--port", port});
    REQUIRE(process.status() == 1);
    CAPTURE(process.err());
    REQUIRE(has(process.err(), fragment));
  }
}

TEST_CASE("versions change under load with no request lost, and a bad one changes nothing") {
  const Scratch folder;
  fs::create_directories(folder / "model/0002");
  save_half_plus(folder / "model/1.reel", 1);
  save_half_plus(folder / "model/0002/any.reel", 2);
  const Server server(folder, "model/", {"--poll", "0.01"});
  const auto version = [&] { return numbers_in(server.predict(R"({"inputs": [0]})").body).at(0); };
  const auto status = [&] { return server.ask(get("/v1/models/model")).body; };
  REQUIRE(version() == 2);
  require_refusal(server.ask(post("/v1/models/model/versions/1:predict", kBody)), 404, "version 1");

  std::atomic<int> right = 0, wrong = 0;
  const auto keep_asking = [&](const std::stop_token& stop, int own) {
    Client client(server.port);
    for (double last = 2; !stop.stop_requested();) {
      const Reply reply = client.ask(post(kPath, fmt::format(R"({{"inputs": [{}]}})", 2 * own)));
      const double now = reply.status == 200 ? numbers_in(reply.body).at(0) - own : 0;
      ++(now >= last && (now == 2 || now == 10 || now == 11) ? right : wrong);
      last = now;
    }
  };
  {
    const std::jthread first(keep_asking, 100), second(keep_asking, 200);
    REQUIRE(eventually([&] { return right > 10; }));
    save_half_plus(folder / "model/10.reel", 10);
    REQUIRE(eventually([&] { return version() == 10; }));
    REQUIRE(eventually([&] { return has(status(), R"("2", "state": "END")"); }));

    // A file that is half copied is bad until it is whole.
    save_half_plus(folder / "next.reel", 11);
    const std::string next = contents(folder / "next.reel");
    std::ofstream copy(folder / "model/11.reel", std::ios::binary);
    copy << next.substr(0, next.size() / 2) << std::flush;
    REQUIRE(eventually([&] {
      return has(status(), R"("11", "state": "END", "status": {"error_code": "DATA_LOSS")");
    }));
    REQUIRE(status().starts_with(R"({"model_version_status": [{"version": "10", "state": "AVAIL)"));
    REQUIRE(has(server.err(), "version 11 is not loaded"));
    REQUIRE(version() == 10);
    copy << next.substr(next.size() / 2) << std::flush;
    REQUIRE(eventually([&] { return version() == 11; }));
  }
  REQUIRE(wrong == 0);

  fs::remove(folder / "model/11.reel");
  REQUIRE(eventually([&] { return version() == 10; }));
  fs::rename(folder / "model", folder / "elsewhere");
  REQUIRE(eventually([&] { return has(server.err(), "No such file"); }));
  REQUIRE(version() == 10);
}

TEST_CASE("several versions may be served at once") {
  const Scratch folder;
  for (const int version : {1, 2, 3})
    save_half_plus(folder / fmt::format("{}.reel", version), version);
  const Server server(folder, ".", {"--versions", "2", "--name", "model"});
  const auto ask = [&](const std::string& version) {
    return server.ask(post("/v1/models/model" + version + ":predict", R"({"inputs": [0]})"));
  };
  REQUIRE(ask("").body == "{\"outputs\": [3.0]}\n");
  REQUIRE(ask("/versions/2").body == "{\"outputs\": [2.0]}\n");
  REQUIRE(ask("/versions/1").status == 404);
  const Session second(server.url + "/v1/models/model/versions/2");
  require_equal(second.run({"output"}, {{"input", zeros({1})}})[0], tensor({2.0}));
}

}  // namespace reel::deploy
