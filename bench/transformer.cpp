#include <reel/reel.h>

#include "workloads.h"

namespace bench {

using namespace reel;

namespace {

constexpr int kBatch = 8, kLength = 64, kWidth = 128, kHeads = 4, kVocabulary = 256, kBlocks = 4;

struct Norm {
  Tensor operator()(const Tensor& x) const { return layer_norm(x, gain, bias); }

  Variable gain{ones({kWidth})}, bias{zeros({kWidth})};
  REEL_FIELDS(gain, bias)
};

struct Block {
  explicit Block(Inputs& draw)
      : project(draw.linear(kWidth, 3 * kWidth)),
        merge(draw.linear(kWidth, kWidth)),
        expand(draw.linear(kWidth, 4 * kWidth)),
        contract(draw.linear(4 * kWidth, kWidth)) {}

  Tensor attend(const Tensor& x) const {
    std::vector<Tensor> parts = split(project(x), 3, -1);
    for (Tensor& part : parts) part = moveaxis(reshape(part, {kBatch, kLength, kHeads, -1}), 2, 1);
    const Tensor heads =
        scaled_dot_product_attention(parts[0], parts[1], parts[2], {.is_causal = true});
    return merge(flatten(moveaxis(heads, 1, 2), 2));
  }

  Tensor operator()(Tensor x) const {
    x += attend(first_norm(x));
    return x + contract(reel::gelu(expand(second_norm(x)), {.approximate = true}));
  }

  Norm first_norm, second_norm;
  nn::Linear project, merge, expand, contract;
  REEL_FIELDS(first_norm, project, merge, second_norm, expand, contract)
};

std::vector<Block> draw_blocks(Inputs& draw) {
  std::vector<Block> blocks;
  while (blocks.size() < kBlocks) blocks.emplace_back(draw);
  return blocks;
}

struct Transformer {
  explicit Transformer(Inputs& draw)
      : words(draw.real({kVocabulary, kWidth}, 0.1)),
        places(draw.real({kLength, kWidth}, 0.1)),
        blocks(draw_blocks(draw)),
        head(draw.linear(kWidth, kVocabulary)) {}

  Tensor operator()(const Tensor& tokens) const {
    Tensor x = take(words, tokens, 0) + places;
    for (const Block& block : blocks) x = block(x);
    return head(norm(x));
  }

  Variable words, places;
  std::vector<Block> blocks;
  Norm norm;
  nn::Linear head;
  REEL_FIELDS(words, places, blocks, norm, head)
};

}  // namespace

Report gpt(Inputs& draw, Mode mode) {
  const Transformer net(draw);
  const Tensor tokens = draw.index({kBatch, kLength}, kVocabulary);
  const Tensor labels = draw.index({kBatch, kLength}, kVocabulary);
  const optim::Adam adam(net);

  const auto step = [&](const Tensor& x, const Tensor& y) {
    return adam.minimize([&] { return nn::cross_entropy(net(x), y); });
  };
  return measure(mode, step, tokens, labels);
}

}  // namespace bench
