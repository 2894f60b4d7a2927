# 1 "<built-in>"
# 1 "palette.cpp"
struct Colour {
  unsigned char red, green, blue;
};

Colour background{32, 32, 48};
auto [red, green, blue] = background;

int clamp(int value) { return value < 0 ? 0 : value > 255 ? 255 : value; }

int brightness() { return clamp((2 * red + 5 * green + blue) / 8); }

bool is_dark() { return brightness() < 128; }
