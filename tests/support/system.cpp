#include "support/system.hpp"

#include <gtest/gtest.h>

namespace cochat::test {

void skip_test(const std::string& reason) {
  [&] { GTEST_SKIP() << reason; }();
  throw testing::AssertionException({testing::TestPartResult::kSkip, "", 0, reason.c_str()});
}

}  // namespace cochat::test
