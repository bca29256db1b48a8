// Views are compared by the offsets of their elements, listed in row-major order.
#include "kernel_selector/primitives/view.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "base/error.hpp"

namespace embercl {
namespace {

Shape offsets_of(const View& view) {
  Shape offsets{pin(view.offset)};
  for (int axis = 0; axis < view.rank(); ++axis) {
    Shape longer;
    for (const int64_t offset : offsets) {
      for (int64_t i = 0; i < view.shape[axis]; ++i)
        longer.push_back(offset + i * pin(view.strides[axis]));
    }
    offsets = std::move(longer);
  }
  return offsets;
}

View dense_floats(const Shape& shape) { return dense_view(0, DataType::f32, extents_of(shape)); }

// Transposed, sliced, reversed and broadcast, each now and then.
View random_view(std::mt19937& random) {
  Shape shape(1 + random() % 4);
  for (int64_t& extent : shape) extent = int64_t(1 + random() % 4);
  Axes order = all_axes(int(shape.size()));
  if (random() % 2 == 0) std::ranges::shuffle(order, random);
  View view = dense_view(0, DataType::f32, extents_of(shape), order);
  for (int axis = 0; axis < view.rank(); ++axis) {
    const auto choice = random() % 12;
    if (choice == 0) view = slice(view, axis, shape[axis] - 1, shape[axis], -1);
    if (choice == 1) view = slice(view, axis, 0, ceil_div(shape[axis], 2), 2);
    if (choice == 2) view.strides[axis] = 0;
  }
  return view;
}

Shape random_factors(int64_t count, std::mt19937& random) {
  Shape shape(1 + random() % 4, 1);
  for (const int64_t prime : {2, 3}) {
    for (; count % prime == 0; count /= prime) shape[random() % shape.size()] *= prime;
  }
  return shape;
}

// The only strides that could give the offsets that shape: those of the first step on each axis.
View with_first_steps(const Shape& offsets, const Shape& shape) {
  View view = dense_floats(shape);
  view.offset = offsets[0];
  for (int axis = 0; axis < view.rank(); ++axis)
    view.strides[axis] = shape[axis] == 1 ? 0 : offsets[pin(view.strides[axis])] - offsets[0];
  return view;
}

TEST(View, TransposesSlicesAndBroadcastsAsNumPyDoes) {
  const View matrix = dense_floats({2, 3});
  EXPECT_EQ(offsets_of(swap_last_axes(matrix)), (Shape{0, 3, 1, 4, 2, 5}));
  EXPECT_EQ(offsets_of(slice(matrix, 1, 2, 2, -2)), (Shape{2, 0, 5, 3}));
  EXPECT_EQ(offsets_of(broadcast(slice(matrix, 1, 1, 1), {2, 2, 2})),
            (Shape{1, 1, 4, 4, 1, 1, 4, 4}));
  EXPECT_EQ(pin(broadcast_shapes({3, 1, 0}, {5, 1})), (Shape{3, 5, 0}));
  EXPECT_THROW(broadcast_shapes({2, 3}, {2}), Error);
  EXPECT_THROW(broadcast(matrix, {1, 3}), Error);
}

TEST(View, ReshapesWheneverStridesCanExpressIt) {
  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    const View view = random_view(random);
    const Shape offsets = offsets_of(view);
    const Shape shape = random_factors(pin(view.count()), random);
    const std::optional<View> reshaped = try_reshape(view, extents_of(shape));
    ASSERT_EQ(reshaped.has_value(), offsets_of(with_first_steps(offsets, shape)) == offsets)
        << trial;
    if (reshaped) {
      ASSERT_EQ(offsets_of(*reshaped), offsets) << trial;
    }
    refused += reshaped ? 0 : 1;
  }
  EXPECT_GT(refused, 300);
  EXPECT_LT(refused, 2700);
}

TEST(View, KnowsItsRangeAndWhetherItHasGaps) {
  std::mt19937 random(2);
  for (int trial = 0; trial < 3000; ++trial) {
    const View view = random_view(random);
    Shape offsets = offsets_of(view);
    Shape consecutive = offsets_of(dense_floats(pin(view.shape)));
    for (int64_t& offset : consecutive) offset += pin(view.offset);
    ASSERT_EQ(is_row_major(view), offsets == consecutive) << trial;
    std::ranges::sort(offsets);
    ASSERT_EQ(is_dense(view), offsets == consecutive) << trial;
    const auto [lowest, highest] = offset_range(view);
    ASSERT_EQ(std::pair(pin(lowest), pin(highest)), std::pair(offsets.front(), offsets.back()))
        << trial;
  }
}

TEST(View, RowsAreAlignedOnlyIfEachStartsAtAMultiple) {
  const View matrix = dense_floats({3, 8});
  EXPECT_TRUE(has_aligned_rows(slice(matrix, 1, 4, 3), 4));
  EXPECT_FALSE(has_aligned_rows(slice(matrix, 1, 2, 4), 4));
  EXPECT_FALSE(has_aligned_rows(slice(matrix, 1, 0, 4, 2), 4));
  EXPECT_FALSE(has_aligned_rows(dense_floats({3, 6}), 4));
}

}  // namespace
}  // namespace embercl
