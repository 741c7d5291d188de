#!/usr/bin/env node
import { become } from "../lib/binary.js";

become("checkride");
