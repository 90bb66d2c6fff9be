// Fits a formula, and scores one row with a copy of the model that went through its saved form.

#include <iostream>

#include <expfam/expfam.h>

int main() try {
  expfam::Table trial;
  trial.add("dose", {1, 2, 3, 4, 1, 2, 3, 4})
      .add_text("soil", {"clay", "clay", "clay", "clay", "sand", "sand", "sand", "sand"})
      .add("weeds", {9, 7, 4, 2, 14, 11, 5, 4});
  const expfam::Fit fit = expfam::fit("weeds ~ dose + soil", trial, {.family = "poisson"});
  std::cout << expfam::to_text(fit);

  const expfam::Model model = expfam::Model::from_bytes(fit.model.to_bytes());
  expfam::Table plot;
  plot.add("dose", {2.5}).add_text("soil", {"sand"});
  std::cout << "Expected weeds: " << model.predict(plot).prediction[0] << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
