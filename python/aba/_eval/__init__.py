"""The Python side of `aba eval`. Only its workers import these modules, which import PyTorch."""
