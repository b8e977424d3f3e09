import pytest
from django.utils import timezone

from retinue.core.errors import NotFound
from skills.models import SkillSet, SkillSetArchive
from teams.files import GRACE, file_read, files_collect, files_read, files_store
from teams.models import StoredFile
from tests.fixtures.teams import at_once


def age_all():
    StoredFile.unscoped.update(stored_at=timezone.now() - 2 * GRACE)


def test_files_come_back_in_order_and_are_stored_once(team, django_assert_max_num_queries):
    contents = [b"", b"\x00\xff", *(b"%d" % (number % 700) for number in range(1000))]

    with django_assert_max_num_queries(15):
        files = files_store(team_id=team.pk, contents=iter(contents))

    read = files_read(team_id=team.pk, file_ids=[file.pk for file in files])
    assert [read[file.pk] for file in files] == contents
    assert files_store(team_id=team.pk, contents=contents) == files
    assert StoredFile.objects.of(team.pk).count() == 702


def test_teams_share_no_file(team, other_team):
    [ours] = files_store(team_id=team.pk, contents=[b"same"])
    [theirs] = files_store(team_id=other_team.pk, contents=[b"same"])

    assert file_read(team_id=team.pk, file_id=ours.pk) == b"same"
    with pytest.raises(NotFound):
        file_read(team_id=team.pk, file_id=theirs.pk)


def test_the_collector_spares_new_and_renewed_files(team):
    _, renewed = files_store(team_id=team.pk, contents=[b"old", b"renewed"])
    age_all()
    _, new = files_store(team_id=team.pk, contents=[b"renewed", b"new"])

    files_collect()

    assert set(StoredFile.objects.of(team.pk)) == {renewed, new}


def test_a_file_is_kept_until_its_last_owner_goes(team):
    [file] = files_store(team_id=team.pk, contents=[b"archive"])
    owner = SkillSet(team=team)
    owner.save()
    SkillSetArchive(skill_set=owner, archive=file).save()
    age_all()

    files_collect()
    assert file_read(team_id=team.pk, file_id=file.pk) == b"archive"

    owner.delete()
    files_collect()
    assert not StoredFile.objects.of(team.pk).exists()


@pytest.mark.django_db(transaction=True)
def test_a_store_never_loses_to_the_collector_or_to_another_store(team):
    contents = [b"%d" % number for number in range(50)]
    for _ in range(10):
        age_all()

        forward, backward, _ = at_once(
            lambda: files_store(team_id=team.pk, contents=contents),
            lambda: files_store(team_id=team.pk, contents=reversed(contents)),
            files_collect,
        )

        assert forward == backward[::-1]
        assert set(StoredFile.objects.of(team.pk)) == set(forward)
