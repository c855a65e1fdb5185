#pragma once

#include <utility>

#include "reel/tree.h"

namespace reel {

using detail::Leaf;
using detail::TreeRef;

/// Calls one function on each tensor of `tree` and another on each variable, in order, passing over
/// those that hold nothing.
template <class OnTensor, class OnVariable>
void visit_leaves(TreeRef tree, OnTensor on_tensor, OnVariable on_variable) {
  struct Visitor final : detail::TreeVisitor {
    Visitor(OnTensor& on_tensor, OnVariable& on_variable)
        : on_tensor(on_tensor), on_variable(on_variable) {}

    void tensor(Tensor& leaf) override {
      if (leaf.defined()) on_tensor(leaf);
    }
    void variable(Variable& leaf) override {
      if (leaf.defined()) on_variable(leaf);
    }

    OnTensor& on_tensor;
    OnVariable& on_variable;
  } visitor(on_tensor, on_variable);
  tree.accept(visitor);
}

}  // namespace reel
