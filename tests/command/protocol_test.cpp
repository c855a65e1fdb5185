// TensorFlow Serving's REST API. The expected replies are written out from its documentation.
#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <random>

#include "deploy/serve/predict_reply.h"
#include "reel/reel.h"
#include "tests/command/serving.h"
#include "tests/deploy/models.h"
#include "tests/support/testing.h"

namespace reel::deploy {
namespace {

/// The default one, which is not the first, takes and gives two tensors.
std::vector<Signature> several_signatures() {
  const auto both = function(
      [](const Tensor& a, const Tensor& n) { return std::pair{a * expand_dims(n, 1), n + 1}; });
  const auto total = function([](const Tensor& x) { return std::pair{sum(x), x}; });
  const auto negated = function([](const Tensor& x) { return -x; });
  return {{"total", total.concrete(TensorSpec({dynamic}, float32)), {{"x"}, {"sum", "same"}}},
          {kDefaultSignature,
           both.concrete(TensorSpec({dynamic, 2}, float32), TensorSpec({dynamic}, int32)),
           {{"a", "n"}, {"scaled", "next"}}},
          {"é \"scalar\"", negated.concrete(TensorSpec({}, float64)), {{"x"}, {"y"}}}};
}

Signature identity(DType dtype) {
  const auto same = function([](const Tensor& x) { return x; });
  return {to_string(dtype), same.concrete(TensorSpec({dynamic}, dtype))};
}

std::string echoed(const Signature& signature, const std::string& elements) {
  const auto request = serve::parse_predict(R"({"inputs": )" + elements + "}", {&signature, 1}, 8);
  const std::string reply =
      serve::print_predictions(signature.outputs, request.inputs, request.form);
  return reply.substr(reply.find('['), reply.rfind('}') - reply.find('['));
}

}  // namespace

TEST_CASE("the example models give over HTTP what they give directly") {
  const Scratch folder;
  for (const Example& example : example_models()) {
    CAPTURE(example.name);
    save(folder / (example.name + ".reel"), example.function);
    const Server server(folder, example.name + ".reel");
    for (const std::vector<Tensor>& inputs : example.calls) {
      const std::vector<Tensor> outputs = example.function(inputs);
      std::vector<Tensor> by_rows, by_columns;
      for (const Tensor& output : outputs) {
        by_rows.push_back(reshape(output, {output.size(0), -1}));
        by_columns.push_back(reshape(output, {-1}));
      }
      const auto ask = [&](const std::string& form) {
        const Reply reply =
            server.ask(post("/v1/models/" + example.name + ":predict",
                            fmt::format(R"({{"{}": {}}})", form, json_of(inputs[0]))));
        REQUIRE(reply.status == 200);
        const std::vector<double> numbers = numbers_in(reply.body);
        return cast(from_vector(numbers, {numbers.size()}), float32);
      };
      require_equal(ask("instances"), reshape(concat(by_rows, 1), {-1}));
      require_equal(ask("inputs"), concat(by_columns));
    }
  }
}

TEST_CASE("one tensor needs no name, in either form") {
  const Scratch folder;
  save_half_plus(folder / "model.reel", 3);
  const Server server(folder, "model.reel");
  const std::string rows = "{\"predictions\": [3.5, 4.0, 5.5]}\n";
  REQUIRE(server.predict(R"({"instances": [1.0,2.0,5.0]})").body == rows);
  REQUIRE(server.predict(R"({"instances": [{"x": 1}, {"x": 2e0}, {"\u0078": 5}]})").body == rows);
  REQUIRE(server.predict("\xEF\xBB\xBF\r\n{\"id\": [{}], \"instances\":[1,2,5]}\n").body == rows);
  REQUIRE(
      server.ask(post("/v1/models/model/versions/1:predict", R"({"instances": [1, 2, 5]})")).body ==
      rows);
  REQUIRE(server.predict(R"({"inputs": [1]})").body == "{\"outputs\": [3.5]}\n");
  REQUIRE(server.predict(R"({"inputs": {"x": [1]}})").body == "{\"outputs\": [3.5]}\n");
  REQUIRE(server.predict(R"({"instances": []})").body == "{\"predictions\": []}\n");
  REQUIRE(server.predict(R"({"instances": [NaN, Infinity, -Infinity]})").body ==
          "{\"predictions\": [NaN, Infinity, -Infinity]}\n");
}

TEST_CASE("several tensors and signatures go by their names") {
  const Scratch folder;
  save(folder / "model.reel", several_signatures());
  const Server server(folder, "model.reel");
  REQUIRE(
      server.predict(R"({"instances": [{"a": [1, 2], "n": 3}, {"n": 0, "a": [4, 5]}]})").body ==
      R"({"predictions": [{"scaled": [3.0, 6.0], "next": 4}, {"scaled": [0.0, 0.0], "next": 1}]})"
      "\n");
  REQUIRE(server.predict(R"({"inputs": {"n": [3], "a": [[1, 2]]}, "signature_name": ""})").body ==
          "{\"outputs\": {\"scaled\": [[3.0, 6.0]], \"next\": [4]}}\n");
  REQUIRE(server.predict(R"({"inputs": [1, 2], "signature_name": "total"})").body ==
          "{\"outputs\": {\"sum\": 3.0, \"same\": [1.0, 2.0]}}\n");
  REQUIRE(server.predict(R"({"signature_name": "\u00e9 \"scalar\"", "inputs": 0.1})").body ==
          "{\"outputs\": -0.1}\n");

  const std::pair<std::string, std::string> mistakes[] = {
      {"", "at byte 0: expected an object, got the end"},
      {R"({"inputs": {"a": [[1, 2]], "n": [1]})", "expected ',' or '}'"},
      {R"({"inputs": {"a": [[1, 2]], "n": [1]}} x)", "expected the end"},
      {R"({"inputs": {"a": [[1, 2,]], "n": [1]}})", "expected a value"},
      {R"({"inputs": {"a": [[1, 02]], "n": [1]}})", "expected ',' or ']'"},
      {R"({"inputs": {"a": [[1, 2.]], "n": [1]}})", "expected a digit"},
      {"{\"\xff\": 1}", "UTF-8"},
      {"{}", "neither"},
      {R"({"inputs": 1, "instances": [1]})", "either"},
      {R"({"instances": {"a": [[1, 2]], "n": [1]}})", "must be a list"},
      {R"({"instances": [[1, 2]]})", "names its inputs"},
      {R"({"instances": [{"a": [1, 2], "n": 1}, {"a": [1, 2]}]})", R"(\"n\" is missing)"},
      {R"({"inputs": {"n": [1], "n": [1]}})", "given twice"},
      {R"({"inputs": {"b": 1}})", R"(no input \"b\"; it has \"a\", \"n\")"},
      {R"({"inputs": {"a": [[1, 2], [3]], "n": [1, 2]}})", "ragged"},
      {R"({"inputs": {"a": [[1, 2], 3], "n": [1, 2]}})", "ragged"},
      {R"({"inputs": {"a": [[], 3], "n": [1, 2]}})", "ragged"},
      {R"({"inputs": {"a": [[1, []]], "n": [1]}})", "ragged"},
      {R"({"inputs": {"a": [[1, 2, 3]], "n": [1]}})", "got the shape [1, 3]"},
      {R"({"inputs": {"a": [[1, 2]], "n": [1.5]}})", "is int32, which cannot hold 1.5"},
      {R"({"inputs": {"a": [[1, "2"]], "n": [1]}})", "cannot hold a string"},
      {R"({"inputs": {"a": [[1, null]], "n": [1]}})", "cannot hold null"},
      {R"({"inputs": {"a": [[1, 2]], "n": [1, 2]}})", "multiply"},
      {R"({"inputs": 1, "signature_name": "other"})", R"(no signature \"other\")"},
      {R"({"inputs": 1, "signature_name": 1})", "must be a string"},
      {R"({"instances": [1], "signature_name": "total"})", R"(use \"inputs\")"},
  };
  // A bad request does not cost its connection.
  Client client(server.port);
  for (const auto& [body, fragment] : mistakes) {
    CAPTURE(body);
    require_refusal(client.ask(post("/v1/models/model:predict", body)), 400, fragment);
  }
}

TEST_CASE("status, metadata, health and metrics have their documented forms") {
  const Scratch folder;
  save_half_plus(folder / "a \"b\\.reel", 3);
  const Server server(folder, "a \"b\\.reel");
  const std::string model = "/v1/models/a%20%22b%5C";
  for (const std::string& path : {model, model + "/versions/1"}) {
    REQUIRE(server.ask(get(path)).body ==
            R"({"model_version_status": [{"version": "1", "state": "AVAILABLE", )"
            R"("status": {"error_code": "OK", "error_message": ""}}]})"
            "\n");
    const std::string tensor = R"({"dtype": "DT_FLOAT", "tensor_shape": {"dim": [{"size": "-1", )"
                               R"("name": ""}], "unknown_rank": false}, "name": )";
    REQUIRE(
        server.ask(get(path + "/metadata")).body ==
        R"({"model_spec": {"name": "a \"b\\", "signature_name": "", "version": "1"}, )"
        R"("metadata": {"signature_def": {"signature_def": {"serving_default": {"inputs": {"x": )" +
            tensor + R"("input:0"}}, "outputs": {"y": )" + tensor +
            R"("output:0"}}, "method_name": "tensorflow/serving/predict"}}}}})" + "\n");
  }
  REQUIRE(server.ask(get("/healthz")).status == 200);

  for (const char* body : {R"({"inputs": [1]})", R"({"inputs": [2]})", "?"}) {
    server.ask(post(model + ":predict", body));
  }
  const std::string report = server.ask(get("/monitoring/prometheus/metrics")).body;
  CAPTURE(report);
  REQUIRE(has(report, R"(reel_requests_total{model="a \"b\\",route="predict",code="200"} 2)"));
  REQUIRE(has(report, R"(reel_requests_total{model="a \"b\\",route="predict",code="400"} 1)"));
  REQUIRE(has(report, R"(reel_predict_seconds_bucket{model="a \"b\\",le="+Inf"} 2)"));
  REQUIRE(server.metric("reel_calls_total") == 2);

  require_refusal(server.ask(get("/")), 404, "nothing at /");
  require_refusal(server.ask(get(model + "x")), 404, "the model is at");
  require_refusal(server.ask(post("/v1/models/half:predict", "{}")), 404, "half");
  require_refusal(server.ask(get(model + "/versions/2")), 404, "no version 2");
  require_refusal(server.ask(post(model + "/versions/2:predict", "{}")), 404, "version 2");
  require_refusal(server.ask(get(model + "/versions/x")), 400, "no number");
  require_refusal(server.ask(get(model + "/labels/stable")), 404, "label");
  require_refusal(server.ask(post(model + ":classify", "{}")), 400, "use :predict");
  require_refusal(server.ask(get(model + ":predict")), 405, "takes POST");
  require_refusal(server.ask(post(model, "{}")), 405, "takes GET");
  require_refusal(server.ask("PUT /health HTTP/1.1\r\nContent-Length: 1\r\n\r\nx"), 405, "PUT");
  require_refusal(server.ask("BREW / HTTP/1.1\r\n\r\n"), 400, "invalid");
}

TEST_CASE("every dtype crosses JSON exactly, and refuses what it cannot hold") {
  const std::tuple<DType, std::string, std::vector<std::string>> cases[] = {
      {bool_, "[true, false]", {"1"}},
      {uint8, "[0, 255]", {"-1", "256", "true", "NaN"}},
      {int8, "[-128, 127]", {"128", "0.5"}},
      {int16, "[-32768, 32767]", {"-32769"}},
      {int32, "[-2147483648, 2147483647]", {"2147483648", "1e10", "1e99999", "Infinity"}},
      {int64, "[-9223372036854775808, 9007199254740993]", {"9223372036854775808"}},
      {uint32, "[4294967295]", {"4294967296"}},
      {uint64, "[18446744073709551615]", {"18446744073709551616", "1.0000000000000000001"}},
      {float16, "[65504.0, -0.0, 0.5, -Infinity, NaN]", {"70000"}},
      {bfloat16, "[256.0, 0.15625]", {"3.4e38"}},
      {float32, "[0.1, 3.4028235e+38, 1e-45, 16777216.0]", {"1e39", "false"}},
      {float64, "[0.1, 1.7976931348623157e+308, 5e-324]", {"1e309"}},
  };
  for (const auto& [dtype, elements, misfits] : cases) {
    const Signature signature = identity(dtype);
    REQUIRE(echoed(signature, elements) == elements);
    for (const std::string& misfit : misfits) {
      REQUIRE_ERROR(echoed(signature, "[" + misfit + "]"), "cannot hold " + misfit);
    }
  }
  REQUIRE(echoed(identity(int64), "[3.0, 1e+16, -120e-1, 9007199254740993.0, -0.0]") ==
          "[3, 10000000000000000, -12, 9007199254740993, 0]");
  REQUIRE(echoed(identity(float32), "[1e-60, -1e-999, Nan, -Inf]") ==
          "[0.0, -0.0, NaN, -Infinity]");
}

TEST_CASE("a float32 reads back equal, also by way of a double") {
  // The first one's shortest digits, 7.038531e-26, round twice to its neighbour.
  std::vector<float> values = {std::strtof("7.038531e-26", nullptr)};
  for (std::mt19937 bits(1); values.size() < 20000;) {
    const auto value = std::bit_cast<float>(static_cast<uint32_t>(bits()));
    if (std::isfinite(value)) values.push_back(value);
  }
  const Tensor tensor = from_vector(values, {values.size()});
  const std::vector<double> read = numbers_in(echoed(identity(float32), json_of(tensor)));
  REQUIRE(std::vector<float>(read.begin(), read.end()) == values);
}

TEST_CASE("a damaged body is refused, or gives tensors that fit") {
  std::vector<Signature> signatures = several_signatures();
  std::swap(signatures[0], signatures[1]);
  const std::string seeds[] = {
      R"({"instances": [{"a": [1, -2e1], "n": 3}, {"n": 0, "a": [NaN, 5]}]})",
      R"({"signature_name": "total", "inputs": {"x": [1.5, 2]}})"};
  const std::string letters = "[]{},:\"\\-+.e019 \xff";
  std::mt19937 random(2);
  int taken = 0, refused = 0;
  for (int trial = 0; trial < 20000; ++trial) {
    std::string body = seeds[trial % 2];
    for (int edits = 1 + (trial % 3); edits > 0; --edits) {
      const size_t at = random() % body.size(), dropped = random() % 3;
      body.replace(at, dropped, random() % 2, letters[random() % letters.size()]);
    }
    try {
      const serve::PredictRequest request = serve::parse_predict(body, signatures, 8);
      const std::vector<Port>& ports = signatures[request.signature].inputs;
      REQUIRE(request.inputs.size() == ports.size());
      REQUIRE(request.inputs[0].rank() == ports[0].spec.rank());
      ++taken;
    } catch (const Error&) {
      ++refused;
    }
  }
  REQUIRE(taken > 1000);
  REQUIRE(refused > 1000);
}

}  // namespace reel::deploy
