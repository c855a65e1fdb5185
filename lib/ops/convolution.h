// The primitives of convolution, which relate three arrays of float32 or float64:
//
//   image     [batch, height, width, inputs]
//   filter    [outputs, inputs / groups, window height, window width]
//   features  [batch, windows down, windows across, outputs]
//
// Summing image · filter · features over every element of every window gives one number, which is
// linear in each array. Each primitive is that number's gradient by one array, and takes the other
// two in the order above. So the derivatives of each are the other two.
//
// `dims` is the output's shape, and `ints` the stride, padding and dilation down, then across. The
// image is zero outside its bounds, and the shapes tell how many groups there are.
#pragma once

#include "lib/ir/primitive.h"

namespace reel {

/// (image, filter) to features.
extern const Primitive kConvolve;
/// (filter, features) to image.
extern const Primitive kConvolveToImage;
/// (image, features) to filter.
extern const Primitive kConvolveToFilter;

/// One of the three arrays.
enum ConvolutionRole : uint8_t { kImage, kFilter, kFeatures };

/// The array that one of these primitives computes.
ConvolutionRole output_role(const Primitive& primitive);

/// The array that is its first or second input.
inline ConvolutionRole input_role(const Primitive& primitive, size_t input) {
  return static_cast<ConvolutionRole>(input < output_role(primitive) ? input : input + 1);
}

}  // namespace reel
