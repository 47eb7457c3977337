"""Write everything in generated/ again, or with --check say what is out of date.

python examples/regenerate.py [--check]
"""

import subprocess
import sys
from pathlib import Path

COMMANDS = [
    "play-tennis.csv -o generated/play_tennis.py",
    "play-tennis.csv -o generated/play_tennis.sql",
    "play-tennis.csv -o generated/play_tennis.txt",
    "play-tennis.csv -o generated/play_tennis.mmd",
    "loan.csv -o generated/loan.py",
    "loan.csv -o generated/loan.dict.txt",
    "loan.csv -o generated/loan.txt --short",
    "churn.csv -o generated/churn.py",
    "churn.csv -o generated/churn.sql",
    "churn.csv -o generated/churn.md",
    "churn.csv -o generated/churn.mjs",
    "churn.csv -o generated/churn.ts",
    "churn.csv -o generated/churn.rs",
    "churn.csv -o generated/churn.R",
    "churn.csv -o generated/churn.pmml",
    "churn.csv -o generated/Churn.cs",
    "churn.csv -o generated/churn.go",
    "churn.csv -o generated/churn.h",
    "churn.csv -o generated/Churn.java",
    "churn.csv -o generated/churn.rb --template ruby.rb.j2",
]

if __name__ == "__main__":
    program = [sys.executable, "-m", "id3gen", "compile", *sys.argv[1:]]
    here = Path(__file__).parent
    codes = [subprocess.call(program + line.split(), cwd=here) for line in COMMANDS]
    sys.exit(max(codes))
