package view

import (
	"fmt"

	"github.com/belay/belay/internal/task"
)

// cost is a spend in few columns. An unknown price is never shown as free, nor
// does it hide the prices that are known.
func cost(s task.Spend) string {
	switch {
	case !s.Unpriced:
		return dollars(s.USD)
	case s.USD == 0:
		return tokens(s.Tokens) + " tokens"
	default:
		return fmt.Sprintf("%s+, %s tokens", dollars(s.USD), tokens(s.Tokens))
	}
}

// share is a spend against the cap that can be trusted to stop it, in few columns.
func share(s task.Status) string {
	if s.Spent.Unpriced {
		return cost(s.Spent) + " of " + tokens(s.Budget.Tokens)
	}
	return cost(s.Spent) + " of " + dollars(s.Budget.USD)
}

// spending is a spend against both caps.
func spending(s task.Status) string {
	money := dollars(s.Spent.USD) + " of " + dollars(s.Budget.USD)
	use := tokens(s.Spent.Tokens) + " of " + tokens(s.Budget.Tokens) + " tokens"
	switch {
	case s.Spent.Unpriced && s.Spent.USD == 0:
		return use + ", no known price"
	case s.Spent.Unpriced:
		return "at least " + money + ", " + use + " (some unpriced)"
	case s.Spent.Tokens == 0:
		return money
	default:
		return money + ", " + use
	}
}

// Reached says which caps a task has used up.
func Reached(s task.Status) (dollars, tokens bool) {
	left := s.Budget.Less(s.Spent)
	tokens = left.Tokens <= 0
	return !tokens || task.Budget{USD: left.USD, Tokens: 1}.Empty(), tokens
}

func dollars(usd float64) string { return fmt.Sprintf("$%.2f", usd) }

func tokens(n int64) string {
	switch {
	case n < 10_000:
		return fmt.Sprint(n)
	case n < 1_000_000:
		return fmt.Sprintf("%dk", n/1000)
	default:
		return fmt.Sprintf("%.1fM", float64(n)/1e6)
	}
}
