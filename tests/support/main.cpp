#include <gtest/gtest.h>
#include <strings.h>
#include <unistd.h>

#include <cstdlib>
#include <string>
#include <vector>

namespace {

bool steers_a_client(const std::string& name) {
  return name.starts_with("OPENAI_") || name.starts_with("AZURE_OPENAI_") ||
         name.starts_with("SSL_CERT_") || name == "COCHAT_EXTRA_BODY" ||
         name == "COCHAT_RELAY_KEY" || strcasestr(name.c_str(), "_proxy") != nullptr;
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

}  // namespace

int main(int argc, char** argv) {
  isolate_environment();
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
