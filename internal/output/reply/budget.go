package reply

import (
	"cmp"
	"slices"
)

// share divides a budget so that small needs are met in full and large ones get equal parts of the rest.
func share(budget int, needs []int) []int {
	if sum(needs) <= budget {
		return needs
	}
	order := make([]int, len(needs))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(needs[a], needs[b]) })
	shares := make([]int, len(needs))
	for served, i := range order {
		shares[i] = min(needs[i], max(budget, 0)/(len(needs)-served))
		budget -= shares[i]
	}
	return shares
}

// shareFavouring is share, but meets the need of one part that is of little use when cut, if the others still get a little.
func shareFavouring(favoured, budget int, needs []int) []int {
	others := slices.Clone(needs)
	others[favoured] = 0
	least := 0
	for _, need := range others {
		least += min(need, budget/16)
	}
	if needs[favoured]+least > budget {
		return share(budget, needs)
	}
	shares := share(budget-needs[favoured], others)
	shares[favoured] = needs[favoured]
	return shares
}

func sum(numbers []int) (total int) {
	for _, n := range numbers {
		total += n
	}
	return total
}

// takeWhile returns the longest prefix of items whose JSON fits the budget, and what remains of the budget.
func takeWhile[T any](items []T, budget int) ([]T, int) {
	for i, item := range items {
		size := len(encode(item)) + 1
		if size > budget {
			return items[:i], budget
		}
		budget -= size
	}
	return list(items), budget
}
