#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <map>
#include <string>

namespace cochat::test {

/// Sets variables until the test ends.
class FromEnv : public testing::Test {
 protected:
  void set(const char* name, const std::string& value) {
    const char* old = std::getenv(name);
    before_.try_emplace(name, old != nullptr ? old : "");
    setenv(name, value.c_str(), 1);
  }
  void TearDown() override {
    for (const auto& [name, value] : before_) setenv(name.c_str(), value.c_str(), 1);
  }

 private:
  std::map<std::string, std::string> before_;
};

}  // namespace cochat::test
