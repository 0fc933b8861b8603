{
  global: cu*; nvrtc*; WeftFake*;
  local: *;
};
