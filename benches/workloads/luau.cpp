// Compiles and runs Luau, whose errors are C++ exceptions, and gathers its output in standard containers.
#include "Luau/Compiler.h"
#include "lua.h"
#include "lualib.h"

#include <iostream>
#include <map>
#include <memory>
#include <sstream>
#include <stdexcept>

static const char script[] = R"(
local function fib(n: number): number return if n < 2 then n else fib(n - 1) + fib(n - 2) end note("fib", fib(30))
local t, x = {}, 1 for i = 1, 150000 do x = x * 48271 % 2147483647 t[i] = x end
table.sort(t, function(a, b) return a > b end) note("sorted", t[1] - t[#t])
local words = {} for i = 1, 150000 do local w = `w{t[i] % 50021}` words[w] = (words[w] or 0) + 1 end note("words", words.w77 or 0)
local failed = 0 for i = 1, 4000 do if not pcall(note, "checked", i % 3 - 1) then failed += 1 end end note("failed", failed)
local sum = 0 for i = 1, 1500000 do sum += math.sqrt(i) % 3 + bit32.bxor(i, 5) % 7 end note("sum", sum)
)";

static std::map<std::string, double> notes;

static int note(lua_State *lua) {
  double value = luaL_checknumber(lua, 2);
  if (value < 0) throw std::range_error("negative");
  notes[luaL_checkstring(lua, 1)] += value;
  return 0;
}

int main() {
  std::ostringstream large;
  for (int i = 0; i < 150; i++) large << "function f" << i << "()" << script << "end\n";
  for (int round = 0; round < 24; round++) notes["bytecode"] += Luau::compile(large.str()).size();
  notes["complaint"] = Luau::compile("local = 1").size();

  std::unique_ptr<lua_State, void (*)(lua_State *)> lua(luaL_newstate(), lua_close);
  luaL_openlibs(lua.get());
  lua_pushcfunction(lua.get(), note, "note");
  lua_setglobal(lua.get(), "note");
  std::string code = Luau::compile(script);
  if (luau_load(lua.get(), "script", code.data(), code.size(), 0) || lua_pcall(lua.get(), 0, 0, 0)) {
    std::cerr << lua_tostring(lua.get(), -1);
    return 1;
  }
  for (const auto &[name, value] : notes) std::cout << name << ' ' << std::fixed << value << '\n';
}
