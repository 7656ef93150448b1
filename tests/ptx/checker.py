"""Finds the global and generic accesses of a guarded kernel that some path reaches unchecked.

From each access it walks the control flow backwards, until a branch's condition shows that the
access is in range, and likewise that it is aligned.

It leaves these to the tests that run kernels:
- the pass's own functions, and its lookups of ranges;
- how far an address travels in a strip, the unchecked copy of a loop. The checker shows only that
  a check covers the first iteration and the travel that the pass computed;
- the far end of a span in shared or local memory, and the alignment of a matrix's stride.
"""

from dataclasses import replace

from conditions import Conditions, excludes, implies
from goals import goal_of, may_touch_global_memory
from launch import GUARD, MEMBER, REPORT, TABLE
from terms import distance, kind_of, parts_of
from values import Values, is_lookup

SYSTEM_CALLS = ("vprintf", "malloc", "free")
# The memory that penstock_guard points to: each field's offset, and the size of its target.
GUARD_TARGETS = {0: 8, 16: REPORT.size, 24: 16}


def ceiling_of(term):
    """Returns the most that a widened minimum with a number can be, or None for any other term."""
    for opcode in "cvt.u64.u32", "min.u32":
        if kind_of(term) != "pure" or term.detail.opcode != opcode:
            return None
        term = term.arguments[-1]
    return term if kind_of(term) == "number" else None


class FunctionChecker:
    def __init__(self, module, function, kernel):
        self.module, self.values = module, Values(module, function)
        strips = {at for label, at in function.labels.items() if label.startswith("$ps_strip")}
        self.strips = {block for block in self.values.blocks if block.start in strips}
        for block in self.strips:
            self.values.operands |= self.values.operands_in_first_iteration(block)
        self.conditions = Conditions(self.values, kernel)

    def is_dominated(self, block, predicate, goal, show):
        skips = [(predicate, False)]
        skips += [(predicate.arguments[0], True)] if kind_of(predicate) == "not" else []
        values = [value for value, _ in goal.sizes]

        def proves(condition, holds):
            is_empty = goal.varies is not None and excludes(condition, holds, goal.varies, values)
            return (condition, holds) in skips or is_empty or show(goal, condition, holds)

        seen, pending = {block}, [block]
        while pending:
            block = pending.pop()
            if block is self.values.blocks[0]:
                return False
            for before, condition, holds in self.values.conditions(block):
                if before in seen or condition is not None and implies(condition, holds, proves):
                    continue
                seen.add(before)
                pending.append(before)
        return True

    def is_the_guards_own(self, goal):
        """Whether it reads the arguments, or touches what the guard in them points to."""
        values, size, guard = self.values, goal.sizes[0][1], self.values.hidden + TABLE.size
        offset = distance(goal.address, values.arguments)
        if offset is not None:
            end = values.argument_bytes if values.function.is_kernel else guard + GUARD.size
            return not goal.is_write and -MEMBER.size <= offset <= end - size
        for term in parts_of(goal.address)[1]:
            offset = distance(goal.address, values.terms.add(values.arguments, term))
            if offset is not None and ceiling_of(term) is not None:
                return not goal.is_write and 0 <= offset <= values.hidden - size - ceiling_of(term)
        for field, target_size in GUARD_TARGETS.items():
            offset = distance(goal.address, values.argument(guard + field))
            if offset is not None:
                return 0 <= offset <= target_size - size
        return False

    def problem_of_access(self, block, predicate, goal):
        conditions = self.conditions
        show = conditions.show_range_of_strip if block in self.strips else conditions.show_range
        if not self.is_dominated(block, predicate, goal, show):
            return "has no check of its range"
        if conditions.is_aligned(goal):
            return None
        is_tested = self.is_dominated(block, predicate, goal, conditions.show_alignment)
        return None if is_tested else "has no check of its alignment"

    def is_part_of_wider(self, block, predicate, goal):
        """A check that several accesses share may rely on the alignment of the widest."""
        return goal.varies is None and any(
            not self.problem_of_access(block, predicate, wider)
            for width in (2, 4, 8, 16, 32)
            for shift in range(0, width - goal.alignment + 1, goal.alignment)
            for start in [self.values.terms.add(goal.address, -shift)]
            for wider in [replace(goal, address=start, alignment=width, sizes=((None, width),))]
        )

    def problem_of_other(self, instruction):
        if instruction.stem != "call":
            return "is an unknown access" if may_touch_global_memory(instruction) else None
        target, last = instruction.call_parts()[1], instruction.operands[-1]
        has_prototype = isinstance(last, str) and last != target
        is_known = has_prototype or target in self.module.functions or target in SYSTEM_CALLS
        return None if is_known else "calls unknown code"

    def findings(self):
        """Yields each access and each other suspect instruction, with its problem or None."""
        for block in self.values.blocks:
            for index, instruction in enumerate(block.code, block.start):
                predicate, operands = self.values.operands[index]
                goal = goal_of(instruction, operands)
                if not goal:
                    if problem := self.problem_of_other(instruction):
                        yield instruction, problem
                elif goal.sizes and not (is_lookup(instruction) or self.is_the_guards_own(goal)):
                    problem = self.problem_of_access(block, predicate, goal)
                    is_wrong = problem and not self.is_part_of_wider(block, predicate, goal)
                    yield instruction, problem if is_wrong else None


def check_kernel(module, kernel):
    """Returns how many accesses the kernel and the functions that it reaches have, and a list of
    what is wrong with them. `kernel` is an entry of program.json."""
    findings = [
        problem and f"{name}: {instruction.text} {problem}"
        for name in sorted(module.reached(kernel.symbol) & module.functions.keys())
        if not name.startswith("$ps_")
        for instruction, problem in FunctionChecker(
            module, module.functions[name], kernel
        ).findings()
    ]
    return len(findings), list(filter(None, findings))
