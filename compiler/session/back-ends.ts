/** APIs for writing back-end passes, namespaced because both back ends define `ops`. */
import { gcn } from "../backend/amd/ir/language.ts";
import { ops } from "../backend/amd/ir/ops.ts";
import { Instr, isPure } from "../backend/amd/ir/program.ts";
import { countUses, isDead, setSource, setSources } from "../backend/amd/ir/uses.ts";
import { Cond, eu, Inst, InstBuilder, intelLanguage, Predicate, Reg } from "../backend/intel/index.ts";

/** Intel's scalar IR, for `definePass(name, fn, { language: intel.language })`. */
export const intel = { language: intelLanguage, ops: eu, Inst, InstBuilder, Reg, Cond, Predicate };

/** AMD's IR, for `definePass(name, fn, { language: amd.language })`. */
export const amd = { language: gcn, ops, Instr, isPure, isDead, countUses, setSource, setSources };
