import type { JSX } from 'preact';
import { useContext } from 'preact/hooks';
import type { Subject } from '../../api/overview.js';
import { subjectName } from '../format.js';
import { linkTo, linkToSubject } from '../navigation.js';
import { Role } from './role.js';

export function SubjectLink({ subject, index }: { subject: Subject; index?: number }): JSX.Element | null {
  const name = subjectName(subject);
  if (!name) return null;
  return (
    <a class="subject" href={linkToSubject(subject)}>
      {name}
      {index !== undefined && `/${index}`}
    </a>
  );
}

export function CellLink({ id }: { id?: string }): JSX.Element | null {
  if (useContext(Role) === 'deployer') return <>{id}</>;
  return id ? <a href={linkTo(['cells', id])}>{id}</a> : null;
}
