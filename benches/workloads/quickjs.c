/* Runs calls, objects, arrays, strings, regular expressions, JSON and big integers in QuickJS. */
#include "quickjs.h"
#include <stdio.h>

static const char script[] =
    "const out = [], fib = n => n < 2 ? n : fib(n - 1) + fib(n - 2); out.push(fib(29));\n"
    "let x = 1; const list = Array.from({length: 100000}, () => x = x * 48271 % 2147483647);\n"
    "list.sort((a, b) => b - a); out.push(list[0], list.at(-1));\n"
    "const counts = new Map(); for (const n of list) { const w = (n % 50021).toString(16); counts.set(w, (counts.get(w) ?? 0) + 1); }\n"
    "out.push(counts.size, list.join(' ').match(/1\\d2/g).length);\n"
    "class Point { constructor(x, y) { this.x = x; this.y = y; } norm() { return Math.sqrt(this.x * this.x + this.y * this.y); } }\n"
    "let sum = 0; for (let i = 0; i < 400000; i++) sum += new Point(i % 97, i / 7).norm(); out.push(sum);\n"
    "out.push(JSON.parse(JSON.stringify(list.slice(0, 30000).map(n => ({n, s: `#${n}`}))))[777].s, (7n ** 9000n).toString().length);\n"
    "try { null.x; } catch (error) { out.push(error.name); } out.join('\\n')";

int main(void) {
  JSContext *context = JS_NewContext(JS_NewRuntime());
  JSValue result = JS_Eval(context, script, sizeof script - 1, "script", JS_EVAL_TYPE_GLOBAL);
  int has_failed = JS_IsException(result);
  puts(JS_ToCString(context, has_failed ? JS_GetException(context) : result));
  return has_failed;
}
