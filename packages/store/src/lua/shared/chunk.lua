-- A chunk holds up to 16 events whose numbers run from its base, a multiple of 16. Its lines are: the
-- previous chunk's base; the events' lanes; their types; each one's predecessor in its lane; then one body each.
-- uses chunk-limits

local function base_of(number)
  return number - number % CHUNK
end

local function chunk_header(chunk)
  local first = string.find(chunk, '\n', 1, true)
  local second = string.find(chunk, '\n', first + 1, true)
  local third = string.find(chunk, '\n', second + 1, true)
  local fourth = string.find(chunk, '\n', third + 1, true)
  return first, second, third, fourth
end
