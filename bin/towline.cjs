#!/usr/bin/env node
// The command of a checkout or an npm install: finds the bundles that match the sources and runs their CLI.
require(`${require("../scripts/current-build.cjs").currentBuild()}/cli-main.cjs`);
