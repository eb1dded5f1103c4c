package proxy

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"amkernel/internal/mcp/rpcline"
	"amkernel/internal/system/files"
)

const (
	cacheVersion = 1

	// maxCacheFiles bounds one name's folder, which gains files with every new environment.
	maxCacheFiles = 512
)

// An answer is a response without its id. Exactly one part is set.
type answer struct {
	Result json.RawMessage `json:"result,omitempty"`
	Error  json.RawMessage `json:"error,omitempty"`
}

func answerOf(m rpcline.Message) answer {
	if m.Error != nil {
		return answer{Error: m.Error}
	}
	return answer{Result: m.Result}
}

func (a answer) line(id json.RawMessage) []byte {
	return rpcline.Message{ID: id, Result: a.Result, Error: a.Error}.Line()
}

// meaning is equal for answers that differ only in spacing and key order.
func (a answer) meaning() string {
	return digest(encode(decode(a.Result)), encode(decode(a.Error)))
}

// lifetime is how long the server says that a holds. Zero is what SDKs send when their user has said nothing, and so sets no limit.
func (a answer) lifetime() time.Duration {
	const year = 365 * 24 * time.Hour
	var ms float64
	_ = json.Unmarshal(field(a.Result, "ttlMs"), &ms) // anything but a number counts as absent
	return time.Duration(min(max(ms, 0)*float64(time.Millisecond), float64(year)))
}

func digest(parts ...[]byte) string {
	hash := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(hash, "%d:", len(part))
		hash.Write(part)
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// A cache holds one server's answers, a file each, named SERVER-KIND-REQUEST.cache.
// Proxies that run at once therefore need no lock. The zero cache holds nothing.
type cache struct {
	dir    folder
	server string // digest of command, directory and environment
}

type cacheKey struct{ kind, request string }

// cacheFile is the stored form. Sum covers the file's name too, so that an answer cannot be served for another request.
type cacheFile struct {
	Version int    `json:"version"`
	Sum     string `json:"sum"`
	answer
}

func newCache(dir folder, config Config) cache {
	environment := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(config.IgnoreEnv, name)
	})
	slices.Sort(environment)
	workingDir, _ := os.Getwd() // without one, the child will not start either
	joined := func(parts []string) []byte { return []byte(strings.Join(parts, "\x00")) }
	return cache{dir, digest(joined(config.Command), []byte(workingDir), joined(environment))}
}

func (c cache) name(key cacheKey) string {
	return c.server + "-" + key.kind + "-" + key.request + cacheSuffix
}

func (c cache) get(key cacheKey) (answer, bool) {
	if c.dir == "" {
		return answer{}, false
	}
	data, err := c.dir.read(c.name(key))
	if err != nil {
		return answer{}, false
	}
	return decodeCacheFile(c.name(key), data)
}

// fresh is get without the answers whose lifetime has run out.
func (c cache) fresh(key cacheKey) (answer, bool) {
	a, hit := c.get(key)
	if lifetime := a.lifetime(); hit && lifetime > 0 {
		info, err := os.Lstat(c.dir.path(c.name(key)))
		hit = err == nil && time.Since(info.ModTime()).Abs() < lifetime
	}
	return a, hit
}

func decodeCacheFile(name string, data []byte) (answer, bool) {
	var file cacheFile
	whole := json.Unmarshal(data, &file) == nil && file.Version == cacheVersion &&
		(file.Result == nil) != (file.Error == nil) &&
		file.Sum == digest([]byte(name), file.Result, file.Error) &&
		!bytes.ContainsRune(file.line(nil), '\n')
	return file.answer, whole
}

// encodeCacheFile does not use json.Marshal, which would respell the answer.
func encodeCacheFile(name string, a answer) []byte {
	part, value := "result", a.Result
	if a.Error != nil {
		part, value = "error", a.Error
	}
	return fmt.Appendf(nil, `{"version":%d,"sum":"%s","%s":%s}`+"\n", cacheVersion, digest([]byte(name), a.Result, a.Error), part, value)
}

func (c cache) put(key cacheKey, a answer) error {
	if c.dir == "" {
		return nil
	}
	if err := c.dir.write(c.name(key), encodeCacheFile(c.name(key), a)); err != nil {
		return err
	}
	c.prune()
	return nil
}

func (c cache) remove(key cacheKey) {
	if c.dir != "" {
		c.dir.remove(c.name(key))
	}
}

// clear removes every client's answers of one kind, or of all kinds if kind is empty.
func (c cache) clear(kind string) {
	if c.dir == "" {
		return
	}
	for _, entry := range c.dir.entries() {
		if strings.HasPrefix(entry.Name(), c.server+"-"+kind) {
			c.dir.remove(entry.Name())
		}
	}
}

// prune removes the oldest files past the limit, and the drafts of killed proxies with them.
func (c cache) prune() {
	entries := slices.DeleteFunc(c.dir.entries(), func(entry os.DirEntry) bool {
		return !strings.HasSuffix(entry.Name(), cacheSuffix) && !strings.HasSuffix(entry.Name(), files.DraftSuffix)
	})
	if len(entries) <= maxCacheFiles {
		return
	}
	written := map[string]time.Time{}
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			written[entry.Name()] = info.ModTime()
		}
	}
	slices.SortFunc(entries, func(a, b os.DirEntry) int { return written[b.Name()].Compare(written[a.Name()]) })
	for _, entry := range entries[maxCacheFiles:] {
		c.dir.remove(entry.Name())
	}
}
