#pragma once

#include <cochat/local.hpp>
#include <memory>
#include <string>

/// Loads a GGUF file with llama.cpp. It blocks, and throws if the file is no model.
std::unique_ptr<cochat::BlockingPredictor> load_llama(const std::string& path);
