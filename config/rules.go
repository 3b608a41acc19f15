package config

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

const rulesKey = "rules"

// RuleSource is a text that holds rules.
type RuleSource struct {
	// Name is the file's path, for messages.
	Name string
	Text string
	// YAML is set for the structured form, and clear for EPL.
	YAML bool
}

// matches returns the files that a pattern of rule_files names. As in a shell,
// a wildcard passes over hidden files, which editors leave behind, and over the
// tests of rules, which would otherwise be loaded as rules.
func (c *Config) matches(pattern string) ([]string, error) {
	full := filepath.Clean(pattern)
	if !filepath.IsAbs(pattern) {
		literal := strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)
		full = filepath.Join(literal.Replace(filepath.Dir(c.File)), pattern)
	}
	paths, err := filepath.Glob(full)
	return slices.DeleteFunc(paths, func(path string) bool {
		return passedOver(path) && !passedOver(pattern)
	}), err
}

func passedOver(path string) bool {
	name := filepath.Base(path)
	return strings.HasPrefix(name, ".") || strings.HasSuffix(strings.TrimSuffix(name, filepath.Ext(name)), ".test")
}

func (d *decoder) readRuleFiles(c *Config) []RuleSource {
	var sources []RuleSource
	line := d.lineOf("rule_files")
	seen := map[string]bool{filepath.Clean(c.File): true}
	for _, pattern := range c.RuleFiles {
		paths, err := c.matches(pattern)
		if err != nil {
			d.failAt(line, "rule_files: %q: %v", pattern, err)
		} else if len(paths) == 0 {
			d.failAt(line, "rule_files: no file matches %q", d.relative(pattern))
		}
		for _, path := range paths {
			if seen[path] {
				continue
			}
			seen[path] = true
			source, err := readRuleFile(path)
			if err != nil {
				d.failAt(line, "rule_files: %v", err)
			}
			sources = append(sources, source)
		}
	}
	return sources
}

func readRuleFile(path string) (RuleSource, error) {
	isYAML := slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
	text, err := readFile(path)
	if err != nil || !isYAML {
		return RuleSource{Name: path, Text: text}, err
	}
	document, err := parse(path, text)
	if err != nil {
		return RuleSource{}, err
	}
	rules, err := cutRules(text, document)
	if err != nil {
		return RuleSource{}, fmt.Errorf("%s: %w", path, err)
	} else if rules == "" {
		return RuleSource{}, fmt.Errorf("%s has no %q key", path, rulesKey)
	}
	return RuleSource{Name: path, Text: rules, YAML: true}, nil
}

func (d *decoder) inlineRules(text string, document *yaml.Node) []RuleSource {
	rules, err := cutRules(text, document)
	if err != nil {
		d.failAt(document.Content[0].Content[rulesIndex(document.Content[0])].Line, "%v", err)
	}
	if rules == "" {
		return nil
	}
	return []RuleSource{{Name: d.file, Text: rules, YAML: true}}
}

// Stamp returns a text that changes when the configuration's file or a rule file is edited, added or removed.
func (c *Config) Stamp() string {
	paths := []string{c.File}
	for _, pattern := range c.RuleFiles {
		matched, _ := c.matches(pattern) // Load has reported a bad pattern
		paths = append(paths, matched...)
	}
	sum := sha256.New()
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			_, _ = fmt.Fprintln(sum, path, info.Size(), info.ModTime().UnixNano())
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}
