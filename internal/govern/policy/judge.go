package policy

import (
	"regexp"
	"slices"
)

// A Judge finds the rule for one kind of operation that passes through the server, where no cell can turn it off.
type Judge struct {
	rules    []Rule
	patterns []*regexp.Regexp
}

// Judge takes a nil policy too.
func (p *Policy) Judge(on Operation) (*Judge, error) {
	j := &Judge{}
	if p == nil {
		return j, nil
	}
	for _, rule := range p.Rules {
		pattern, applies := rule.pattern(on, "/")
		if !applies {
			continue
		}
		if pattern == "" {
			pattern = ".*"
		}
		compiled, err := whole(pattern)
		if err != nil {
			return nil, err
		}
		j.rules, j.patterns = append(j.rules, rule), append(j.patterns, compiled)
	}
	return j, nil
}

// Rule returns the first that matches any of a target's names.
func (j *Judge) Rule(names ...string) (Rule, bool) {
	for i, pattern := range j.patterns {
		if slices.ContainsFunc(names, pattern.MatchString) {
			return j.rules[i], true
		}
	}
	return Rule{}, false
}

// HostMatcher compiles one glob as a rule on Connect would. It is matched against "host:port".
func HostMatcher(glob string) (*regexp.Regexp, error) {
	if err := checkGlob([]Operation{Connect}, glob); err != nil {
		return nil, err
	}
	pattern, _ := translate(Connect, glob, "/")
	return whole(pattern)
}

func whole(pattern string) (*regexp.Regexp, error) {
	return regexp.Compile(`(?s)^(?:` + pattern + `)$`)
}
