"""Static reading of the shell scripts run_autograder and setup.sh."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field

SOURCE_DIRECTORY = "/autograder/source"
SUBMISSION_DIRECTORY = "/autograder/submission"
_PYTHON = re.compile(r"(.*/)?python[\d.]*")
_PREFIX_WORDS = {"if", "then", "else", "elif", "do", "while", "!", "{", "sudo", "exec", "time"}
_PREFIX_WORDS |= {"export", "env", "xvfb-run"}
# These cannot change a score.
_IGNORED_COMMANDS = {"fi", "done", "for", "}", "[", "[[", "test", "true", "exit", "set", "shopt"}
_IGNORED_COMMANDS |= {"echo", "printf", "ls", "pwd", "cat", "mkdir", "chmod", "touch", "rm"}
_IGNORED_COMMANDS |= {"basename", "dirname", "popd", "source", ".", "dos2unix"}
_PYTHON_PACKAGE = re.compile(r"python[\d.]*(-(pip|dev|venv|distutils|setuptools))?")


@dataclass
class RunScript:
    """What run_autograder does. Its paths are absolute, as on Gradescope."""

    working_directory: str = SOURCE_DIRECTORY  # of the test runner
    copies: list[tuple[str, str]] = field(default_factory=list)  # source pattern, destination
    programs: list[str] = field(default_factory=list)  # the Python files that it runs
    unknown_commands: list[str] = field(default_factory=list)

    @property
    def root(self) -> str:
        """The directory that becomes the tests' working directory in the workspace."""
        is_inside = self.working_directory.startswith(f"{SOURCE_DIRECTORY}/")
        return self.working_directory if is_inside else SOURCE_DIRECTORY

    def convert_path(self, path: str) -> str:
        """Return Gradescope's `path` relative to `root`, where the submission is put too."""
        path = posixpath.normpath(posixpath.join(self.working_directory, path))
        is_submitted = f"{path}/".startswith(f"{SUBMISSION_DIRECTORY}/")
        return posixpath.relpath(path, SUBMISSION_DIRECTORY if is_submitted else self.root)


@dataclass
class SetupScript:
    requirements: list[str] = field(default_factory=list)
    requirement_files: list[str] = field(default_factory=list)  # relative to the autograder
    unknown_commands: list[str] = field(default_factory=list)


def parse_run_script(text: str) -> RunScript:
    script, directory = RunScript(), "/autograder"
    runner_directories = []
    for words in _split_commands(text):
        name, *arguments = words
        operands = [word for word in arguments if not word.startswith("-")]
        paths = [posixpath.normpath(posixpath.join(directory, word)) for word in operands]
        if name in ("cd", "pushd"):
            directory = paths[0] if paths else directory
        elif name in ("cp", "mv", "rsync", "ln") and len(paths) > 1:
            script.copies += [(path, paths[-1]) for path in paths[:-1]]
        elif name == "find" and paths:
            if {"cp", "mv"} & set(arguments):
                script.copies.append((f"{paths[0]}/*", SOURCE_DIRECTORY))
        elif _PYTHON.fullmatch(name) and paths and paths[0].endswith(".py"):
            script.programs.append(paths[0])
            runner_directories.append(directory)
        elif name.endswith(".py"):
            script.programs.append(posixpath.normpath(posixpath.join(directory, name)))
            runner_directories.append(directory)
        elif name not in _IGNORED_COMMANDS:
            script.unknown_commands.append(" ".join(words))
    if runner_directories:
        # Other programs prepare the submission or merge results.
        by_name = zip(script.programs, runner_directories, strict=True)
        directory = max(by_name, key=lambda pair: "run_test" in pair[0])[1]
        script.working_directory = SOURCE_DIRECTORY if "*" in directory else directory
    return script


def parse_setup_script(text: str) -> SetupScript:
    script = SetupScript()
    for words in _split_commands(text):
        match words[2:] if _PYTHON.fullmatch(words[0]) and words[1:2] == ["-m"] else words:
            case [pip, "install", *arguments] if re.fullmatch(r"(.*/)?pip[\d.]*", pip):
                for previous, word in zip(["", *arguments], arguments, strict=False):
                    if previous in ("-r", "--requirement"):
                        script.requirement_files.append(word.rpartition("source/")[2])
                    elif word[0] != "-" and word not in ("pip", "setuptools", "wheel"):
                        script.requirements.append(word)
            case ["apt" | "apt-get", *arguments]:
                packages = [word for word in arguments if word[0] != "-"][1:]
                if others := [name for name in packages if not _PYTHON_PACKAGE.fullmatch(name)]:
                    script.unknown_commands.append(" ".join([words[0], "install", *others]))
            case [name, *_] if name not in _IGNORED_COMMANDS and name != "cd":
                script.unknown_commands.append(" ".join(words))
    return script


def _split_commands(text: str) -> Iterator[list[str]]:
    """Yield the words of each simple command. A variable with no constant value becomes `*`."""
    variables: dict[str, str] = {}
    text = re.sub(r"(?ms)<<-? *['\"]?(\w+)['\"]?.*?^\s*\1$", "", text.replace("\r\n", "\n"))
    for line in text.replace("\\\n", " ").splitlines():
        line = re.sub(r"\$\((?:[^()]|\([^()]*\))*\)|`[^`]*`", "*", line)
        line = re.sub(r"(?<!\S)\d(?=>)", "", line)  # the descriptor of a redirection
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        try:
            tokens = list(filter(None, lexer))
        except ValueError:  # a quoted string continues on the next line
            tokens = line.split()
        words: list[str] = []
        for previous, token in zip(["", *tokens], [*tokens, ";"], strict=True):
            word = re.sub(r"\$\{?(\w+)\}?", lambda match: variables.get(match[1], "*"), token)
            if not token.strip(";&|()"):
                if words:
                    yield words
                words = []
            elif not word or any(re.fullmatch(r"&?[<>]+&?", item) for item in (previous, token)):
                continue
            elif not words and (assignment := re.fullmatch(r"(\w+)=(.*)", word)):
                variables[assignment[1]] = assignment[2]
            elif words and (braces := re.fullmatch(r"(.*)\{(.*,.*)\}(.*)", word)):
                words += filter(
                    None, (braces[1] + item + braces[3] for item in braces[2].split(","))
                )
            elif words or not (
                word in _PREFIX_WORDS or re.fullmatch(r"timeout|\d+[sm]?|-.*", word)
            ):
                words.append(word)
