#include <gtest/gtest.h>
#include <strings.h>
#include <sys/single_threaded.h>
#include <unistd.h>

#include <cstdlib>
#include <string>
#include <vector>

#include "support/files.hpp"

namespace {

bool steers_a_client(const std::string& name) {
  return name.starts_with("OPENAI_") || name.starts_with("AZURE_OPENAI_") ||
         name.starts_with("ANTHROPIC_") || name.starts_with("SSL_CERT_") ||
         name.starts_with("GOOGLE_") || name.starts_with("GEMINI_") || name.starts_with("AWS_") ||
         name == "CLOUD_ML_REGION" || name == "COCHAT_CLOUD" || name == "COCHAT_API" ||
         name == "COCHAT_EXTRA_BODY" || name == "COCHAT_RELAY_KEY" ||
         strcasestr(name.c_str(), "_proxy") != nullptr;
}

/// No test, and no program that one starts, may reach a real server or use a real key.
void isolate_environment() {
  std::vector<std::string> names;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    names.push_back(text.substr(0, text.find('=')));
  }
  for (const std::string& name : names) {
    if (steers_a_client(name)) unsetenv(name.c_str());
  }
  setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1", 1);
}

/// TSan runs only the tests with the label `threads`, so no other may start one.
class ThreadCheck : public testing::EmptyTestEventListener {
  void OnTestEnd(const testing::TestInfo&) override {
    EXPECT_TRUE(COCHAT_TEST_THREADS || __libc_single_threaded != 0)
        << "a thread was started: add THREADS to this program in tests/CMakeLists.txt";
  }
};

}  // namespace

std::string_view cochat::test::declared_programs() { return COCHAT_TEST_PROGRAMS; }

int main(int argc, char** argv) {
  isolate_environment();
  testing::InitGoogleTest(&argc, argv);
  testing::UnitTest::GetInstance()->listeners().Append(new ThreadCheck);
  return RUN_ALL_TESTS();
}
