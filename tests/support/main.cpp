#include <gtest/gtest.h>

#include <boost/algorithm/string/predicate.hpp>
#include <string>

#include "platform/environment.hpp"
#include "support/files.hpp"
#include "support/system.hpp"

namespace {

bool steers_a_client(const std::string& name) {
  return name.starts_with("OPENAI_") || name.starts_with("AZURE_OPENAI_") ||
         name.starts_with("ANTHROPIC_") || name.starts_with("SSL_CERT_") ||
         name.starts_with("GOOGLE_") || name.starts_with("GEMINI_") || name.starts_with("AWS_") ||
         name == "CLOUD_ML_REGION" || name == "COCHAT_CLOUD" || name == "COCHAT_API" ||
         name == "COCHAT_EXTRA_BODY" || name == "COCHAT_RELAY_KEY" ||
         boost::icontains(name, "_proxy");
}

/// No test, and no program that one starts, may reach a real server or use a real key.
void isolate_environment() {
  for (const auto& [name, value] : cochat::platform::own_environment()) {
    if (steers_a_client(name)) cochat::test::unset_variable(name);
  }
  cochat::test::set_variable("OPENAI_BASE_URL", "http://127.0.0.1:1/v1");
}

/// TSan runs only the tests with the label `threads`, so no other may start one.
class ThreadCheck : public testing::EmptyTestEventListener {
  void OnTestEnd(const testing::TestInfo&) override {
    EXPECT_TRUE(COCHAT_TEST_THREADS || !cochat::test::has_started_threads())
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
