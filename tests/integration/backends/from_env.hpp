#pragma once

#include <gtest/gtest.h>

#include <map>
#include <string>

#include "platform/environment.hpp"
#include "support/system.hpp"

namespace cochat::test {

/// Sets variables until the test ends.
class FromEnv : public testing::Test {
 protected:
  void set(const char* name, const std::string& value) {
    before_.try_emplace(name, platform::variable(name).value_or(""));
    set_variable(name, value);
  }
  void TearDown() override {
    for (const auto& [name, value] : before_) set_variable(name, value);
  }

 private:
  std::map<std::string, std::string> before_;
};

}  // namespace cochat::test
