#!/usr/bin/env node
// Runs the program for people at a prompt, which on Windows may have no sh. Hooks do not come here.

const { spawn } = require("node:child_process");
const { constants } = require("node:os");

/** A shell's status for a command that is not there. closeout itself never gives it. */
const NOT_RUN = 127;
const IS_WINDOWS = process.platform === "win32";
/** @type {NodeJS.Signals[]} */
const SIGNALS = IS_WINDOWS ? ["SIGINT", "SIGBREAK"] : ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"];

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(`closeout: ${message}`);
  process.exit(NOT_RUN);
}

/** @returns {string} */
function findProgram() {
  const platform = `${process.platform}-${process.arch}`;
  const name = `closeout-${platform}`;
  /** @type {{optionalDependencies: Record<string, string>}} */
  const manifest = require(`${__dirname}/package.json`);
  if (!(name in manifest.optionalDependencies)) {
    fail(`npm has no programs for ${platform}. Build them with Cargo.`);
  }
  try {
    return require.resolve(`${name}/bin/closeout${IS_WINDOWS ? ".exe" : ""}`);
  } catch {
    fail(
      `the package ${name}, which holds the programs, is not installed.\n` +
        "Install the dependencies again on this system, with the optional ones: npm install --include=optional",
    );
  }
}

/**
 * Windows sends Ctrl-C to the program too, and `kill` there would end it before it has cleaned up.
 * @param {NodeJS.Signals} signal
 * @returns {void}
 */
function forward(signal) {
  if (!IS_WINDOWS) child.kill(signal);
}

const program = findProgram();
for (const signal of SIGNALS) process.on(signal, forward);
const child = spawn(program, process.argv.slice(2), { stdio: "inherit" });
child.on("error", (error) => fail(`${error.message}\nDelete node_modules, and install the dependencies again.`));
child.on("exit", (status, signal) => {
  if (signal === null) process.exit(status ?? NOT_RUN);
  // The status is for a signal that does not end Node, such as SIGPIPE.
  process.exitCode = 128 + constants.signals[signal];
  process.removeAllListeners(signal);
  process.kill(process.pid, signal);
});
