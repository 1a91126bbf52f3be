"""A subgroup and a product of covariates, chosen in the Data step."""

from tests.studies import open_folder, pick, write_messy_folder
from tests.ui.test_data_step import served


def test_a_subgroup_and_a_product_are_chosen_with_clicks(browser, tmp_path):
    write_messy_folder(tmp_path / "clinic")
    with served(browser, tmp_path) as (page, app):
        open_folder(page, "clinic")
        pick(page, "Covariates", "Age^2")
        page.get_by_text("Adjusted for: Age, Sex, Age^2").wait_for()
        page.get_by_role("button", name="More options").first.click()
        pick(page, "Keep only by", "Sex")
        page.get_by_text("Choose the values of Sex to keep").first.wait_for()
        pick(page, "Keep those whose Sex is", "F")
        page.get_by_text("Sex is not F").first.wait_for()
